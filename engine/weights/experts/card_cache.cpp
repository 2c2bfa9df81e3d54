#include "weights/experts/card_cache.h"

#include <algorithm>
#include <utility>

#include "device/drain.h"
#include "steps/step.h"

namespace spillway {
namespace {

uint32_t granules_of(const WeightBlock& layer) {
    return static_cast<uint32_t>(layer.offset(1) / sizeof(Granule));
}

}  // namespace

CardCache::CardCache(Device& device, ExpertStore& store, const WeightLayout& layout,
                     ExpertPredictor& predictor)
    : device_(device),
      store_(store),
      layers_(layout.experts),
      model_layers_(layout.expert_layers),
      predictor_(predictor),
      clerk_(device, layout, store.ram()),
      ended_(device.make_fence()),
      memory_(device.allocate(device_bytes(layers_))),
      copy_(device.allocate_mapped(memory_.bytes())),
      on_device_(lay_out(layers_, memory_.data()).first),
      on_host_(lay_out(layers_, copy_.data()).first) {
    clerk_.describe(on_device_);
}

std::pair<ExpertDirectory, size_t> CardCache::lay_out(std::span<const WeightBlock> layers,
                                                      uint8_t* base) {
    ExpertDirectory directory{.layers = static_cast<int>(layers.size()),
                              .experts = static_cast<int>(layers.front().groups().size())};
    size_t end = 0;
    const auto take = [&]<class Item>(Item*& items, size_t count) {
        if (base != nullptr) items = reinterpret_cast<Item*>(base + end);
        end += round_up(count * sizeof(Item), 16);
    };
    const size_t all = layers.size() * directory.experts;
    take(directory.tally, 1);
    take(directory.cached, layers.size());
    take(directory.slots, all);
    take(directory.slot_addresses, all);
    take(directory.heats, all);
    take(directory.slot_of, all);
    take(directory.addresses, all);
    take(directory.homes, all);
    take(directory.splits, directory.experts + 1);
    take(directory.fetches, ExpertDirectory::fetch_lists);
    take(directory.guesses, max_used_experts);
    take(directory.first_misses, ExpertDirectory::max_tokens * max_used_experts);
    return {directory, end};
}

uint64_t CardCache::device_bytes(std::span<const WeightBlock> layers) {
    return lay_out(layers, nullptr).second;
}

bool CardCache::can_lend() const {
    return device_.traits().has_own_memory && store_.has_slots_for_any_layer() &&
           store_.is_all_mapped();
}

void CardCache::lend(int tokens, const CostModel& costs, CpuAssist* assist) {
    if (has_open_pass_) take_back();  // It may have left an order unserved.
    if (!is_lent_) {
        // Experts that were fetched on a guess may still be on their way.
        device_.transfer().finish();
        device_.compute().finish();
        write_directory();
        write_rules(costs, assist != nullptr);
        clerk_.reset();
        device_.copy_mapped(memory_.data(), copy_.data(), memory_.bytes());
    }
    is_lent_ = has_open_pass_ = true;
    is_desk_open_ = assist != nullptr && tokens <= ExpertDesk::max_tokens;
    if (is_desk_open_) clerk_.open(*assist);
    has_spare_core_ = is_desk_open_ && assist->spares_a_core();
    may_guess_ = tokens == 1 && guessing_.experts > 0;
}

void CardCache::write_rules(const CostModel& costs, bool is_assisted) {
    uint64_t bytes = 0;
    for (const WeightBlock& layer : layers_) bytes += layer.offset(1);
    bytes /= layers_.size();
    for (int misses = 0; misses <= on_host_.experts; ++misses) {
        const int share = is_assisted ? costs.experts_for_cpu(misses, bytes) : 0;
        on_host_.splits[misses] = {static_cast<uint32_t>(share),
                                   static_cast<float>(costs.upload_credit(misses, share))};
    }
    guessing_ = costs.guessing(bytes);
    on_host_.tally->most_guesses = guessing_.experts;
}

void CardCache::write_directory() {
    const ExpertCache& cache = store_.cache();
    holdings_ = cache.holdings();
    on_device_.slot_count = static_cast<int>(holdings_.size());
    *on_host_.tally = counted_ = {};
    for (int list = 0; list < ExpertDirectory::fetch_lists; ++list)
        on_host_.fetches[list].count = 0;
    for (int layer = 0, number = 0; layer < on_host_.layers; ++layer) {
        on_host_.cached[layer] = cache.count(layer);
        for (int expert = 0; expert < on_host_.experts; ++expert, ++number) {
            on_host_.heats[number] = static_cast<float>(cache.log_count({layer, expert}));
            on_host_.slot_of[number] = -1;
            on_host_.addresses[number] = nullptr;
            on_host_.homes[number] = store_.ram().find({layer, expert});
        }
    }
    for (int at = 0; const auto& [slot, id] : holdings_) {
        const int number = id ? id->layer * on_host_.experts + id->expert : -1;
        on_host_.slots[at] = {id ? on_host_.heats[number] : -INFINITY, number,
                              granules_of(layers_[slot.giver])};
        on_host_.slot_addresses[at] = slot.data;
        if (id) {
            on_host_.slot_of[number] = at;
            on_host_.addresses[number] = slot.data;
        }
        ++at;
    }
}

void CardCache::take_back() {
    if (!is_lent_) return;
    device_.join_aside();
    device_.copy_mapped(copy_.data(), memory_.data(), memory_.bytes());
    device_.compute().finish();
    if (has_open_pass_) refill_listed_slots();
    is_lent_ = false;

    const int experts = on_host_.experts;
    for (int at = 0; ExpertCache::Holding & holding : holdings_) {
        const int number = on_host_.slots[at++].expert;
        if (number >= 0) holding.expert = {number / experts, number % experts};
    }
    const uint32_t passes = on_host_.tally->steps / on_host_.layers;
    store_.restore(holdings_, [&](ExpertId id) {
        return on_host_.heats[id.layer * experts + id.expert] -
               static_cast<double>(passes) / expert_half_life_tokens;
    });
}

void CardCache::refill_listed_slots() {
    for (const ExpertFetches& list : std::span(on_host_.fetches, ExpertDirectory::fetch_lists)) {
        for (const ExpertFetches::Copy& copy : std::span(list.copies, list.count)) {
            const int number = on_host_.slots[copy.slot].expert;
            device_.compute().copy(copy.to, on_host_.homes[number],
                                   layers_[number / on_host_.experts].offset(1));
        }
    }
    device_.compute().finish();
    has_open_pass_ = false;
}

void CardCache::run(int layer, Activations residual, const ExpertWork& work,
                    const ExpertShape& shape) {
    const bool may_share = work.in.tokens <= ExpertDesk::max_tokens;
    const size_t input_bytes =
        device_.traits().operand_element_bytes * work.in.tokens * padded_width(work.in.width);
    device_.run_step(
        steps::AdmitExperts{on_device_, layer, granules_of(layers_[layer]), work,
                            may_share ? static_cast<int>(input_bytes / sizeof(Granule)) : 0});
    if (guesses()) {
        fetch_and_guess(layer, residual, work.routing.used);
    } else {
        device_.run_step(steps::FetchExperts{on_device_.fetches});
    }
    device_.apply_experts(work, shape,
                          on_device_.addresses + ptrdiff_t{layer} * on_device_.experts);
    if (may_share) device_.run_step(steps::CollectExperts{on_device_, work.results});
}

void CardCache::fetch_and_guess(int layer, Activations residual, int used) {
    const int next = layer + 1;
    device_.fetch_aside(on_device_.fetches);
    if (next < on_device_.layers) {
        predictor_.predict(model_layers_[next], residual, on_device_.guesses);
        device_.run_step(steps::AdmitGuesses{on_device_, next, granules_of(layers_[next]), used});
    }
    device_.join_aside();
    if (next < on_device_.layers) device_.fetch_aside(on_device_.guessed_for(next));
}

void CardCache::abandon_pass() noexcept {
    if (!has_open_pass_) return;
    try {
        device_.join_aside();
    } catch (const std::exception& error) {
        log::warn("{}", error.what());
    }
    drain(device_.compute());
    try {
        if (std::exchange(is_desk_open_, false)) clerk_.close();
    } catch (const std::exception& error) {
        log::warn("{}", error.what());
    }
}

void CardCache::end_pass(Traffic& traffic) {
    device_.join_aside();  // A pass may end before its last layer.
    device_.copy_mapped(copy_.data(), memory_.data(),
                        reinterpret_cast<uint8_t*>(on_host_.slots) - copy_.data());
    // To wake takes a while, but this thread must not spin on a core that computes experts.
    if (is_desk_open_ && !has_spare_core_) {
        device_.compute().record(*ended_);
        ended_->wait();
    }
    device_.compute().finish();
    has_open_pass_ = false;
    if (std::exchange(is_desk_open_, false)) traffic.assisted_bytes += clerk_.close();

    const ExpertDirectory::Tally& tally = *on_host_.tally;
    if (tally.has_given_up != 0) {
        take_back();
        throw Error(
            "The GPU waited for the CPU in vain. Was Spillway suspended? Please try again.");
    }
    traffic.expert_hits += tally.hits - counted_.hits;
    traffic.expert_misses += tally.misses - counted_.misses;
    traffic.uploaded_bytes +=
        (tally.fetched_granules - counted_.fetched_granules) * sizeof(Granule);
    if (may_guess_) {
        trial_.count(tally.right_guesses - counted_.right_guesses,
                     guessing_.break_even * (on_host_.layers - 1));
    }
    counted_ = tally;
    std::vector<float> shares(on_host_.cached, on_host_.cached + on_host_.layers);
    for (float& share : shares) share /= static_cast<float>(on_host_.experts);
    traffic.set_cached_shares(std::move(shares));
}

}  // namespace spillway
