#include "weights/experts/expert_cache.h"

#include <algorithm>
#include <utility>

namespace spillway {

ExpertCache::ExpertCache(std::vector<uint64_t> expert_bytes, int experts)
    : expert_bytes_(std::move(expert_bytes)),
      entries_(expert_bytes_.size(), std::vector<Entry>(experts)),
      cached_(expert_bytes_.size()) {}

void ExpertCache::add_slots(int layer, uint8_t* memory) {
    for (size_t i = entries_[layer].size(); i-- > 0;)
        empty_slots(layer).push_back({memory + i * expert_bytes_[layer], layer});
}

void ExpertCache::remove_slots(int layer) {
    for (ExpertId id; id.layer < std::ssize(entries_); ++id.layer) {
        for (id.expert = 0; id.expert < std::ssize(entries_[id.layer]); ++id.expert) {
            if (entry(id).slot.giver == layer) forget(id);
        }
    }
    std::erase_if(empty_slots(layer), [layer](const Slot& slot) { return slot.giver == layer; });
}

uint8_t* ExpertCache::use(ExpertId id, double count) {
    Entry& used = entry(id);
    used.step = step_;
    if (count > 0) {
        auto node = cached_[id.layer].extract({used.heat, id.expert});
        used.heat = half_lives_ + std::log2(std::exp2(used.heat - half_lives_) + count);
        if (node) {
            node.value().first = used.heat;
            cached_[id.layer].insert(std::move(node));
        }
    }
    return used.slot.data;
}

ExpertCache::Admission ExpertCache::admit(ExpertId id, Victims victims) {
    return admit(id, victims, UINT64_MAX);
}

uint8_t* ExpertCache::admit_exactly(ExpertId id, Victims victims) {
    return admit(id, victims, expert_bytes_[id.layer]).slot;
}

ExpertCache::Admission ExpertCache::admit(ExpertId id, Victims victims, uint64_t most_bytes) {
    const auto take_empty_slot = [&] {
        const auto end = empty_slots_.upper_bound(most_bytes);
        for (auto size = empty_slots_.lower_bound(expert_bytes_[id.layer]); size != end; ++size) {
            if (size->second.empty()) continue;
            entry(id).slot = size->second.back();
            size->second.pop_back();
            cached_[id.layer].emplace(entry(id).heat, id.expert);
            return use(id);
        }
        return static_cast<uint8_t*>(nullptr);
    };
    if (uint8_t* slot = take_empty_slot()) return {slot};
    const std::optional<ExpertId> victim = victim_for(id, victims, most_bytes);
    if (victim) forget(*victim);
    return {take_empty_slot(), victim};
}

std::optional<ExpertId> ExpertCache::victim_for(ExpertId id, Victims victims,
                                                uint64_t most_bytes) const {
    std::optional<ExpertId> coldest;
    double to_beat = victims == Victims::Passed ? entry(id).heat : HUGE_VAL;
    const auto search = [&](int first_layer, int end_layer) {
        for (int layer = first_layer; layer < end_layer; ++layer) {
            for (const auto& [heat, expert] : cached_[layer]) {
                if (heat >= to_beat) break;
                const uint64_t bytes = slot_bytes({layer, expert});
                if (entry({layer, expert}).step == step_ || bytes < expert_bytes_[id.layer] ||
                    bytes > most_bytes)
                    continue;
                coldest = {layer, expert};
                to_beat = heat;
            }
        }
        return coldest.has_value();
    };
    const auto layers = static_cast<int>(cached_.size());
    switch (victims) {
        case Victims::None:
            break;
        case Victims::Passed:
            search(0, id.layer + 1);
            break;
        case Victims::Any:
            search(0, layers);
            break;
        case Victims::PassedFirst:
            if (!search(0, id.layer)) search(id.layer, layers);
            break;
        case Victims::Distant:
            if (!search(0, id.layer - 1)) search(id.layer + 1, layers);
            break;
    }
    return coldest;
}

void ExpertCache::vacate_larger_slots() {
    for (ExpertId id; id.layer < std::ssize(entries_); ++id.layer) {
        for (id.expert = 0; id.expert < std::ssize(entries_[id.layer]); ++id.expert) {
            if (slot_bytes(id) > expert_bytes_[id.layer]) forget(id);
        }
    }
}

std::vector<int32_t> ExpertCache::missing_by_count(int layer) const {
    std::vector<int32_t> missing;
    for (int expert = 0; expert < std::ssize(entries_[layer]); ++expert) {
        if (!contains({layer, expert})) missing.push_back(expert);
    }
    std::ranges::sort(missing, {}, [&](int expert) {
        return std::pair(-entry({layer, expert}).heat, expert);
    });
    return missing;
}

std::vector<ExpertCache::Holding> ExpertCache::holdings() const {
    std::vector<Holding> all;
    for (const auto& [bytes, slots] : empty_slots_) {
        for (const Slot& slot : slots) all.push_back({slot});
    }
    for (int layer = 0; layer < std::ssize(cached_); ++layer) {
        for (const auto& [heat, expert] : cached_[layer])
            all.push_back({entry({layer, expert}).slot, ExpertId{layer, expert}});
    }
    return all;
}

void ExpertCache::restore(std::span<const Holding> holdings,
                          const std::function<double(ExpertId)>& log_count) {
    empty_slots_.clear();
    for (ExpertId id; id.layer < std::ssize(entries_); ++id.layer) {
        cached_[id.layer].clear();
        for (id.expert = 0; id.expert < std::ssize(entries_[id.layer]); ++id.expert)
            entry(id) = {.heat = log_count(id) + half_lives_};
    }
    for (const auto& [slot, id] : holdings) {
        if (id) {
            entry(*id).slot = slot;
            cached_[id->layer].emplace(entry(*id).heat, id->expert);
        } else {
            empty_slots(slot.giver).push_back(slot);
        }
    }
}

void ExpertCache::forget(ExpertId id) {
    if (!contains(id)) return;
    cached_[id.layer].erase({entry(id).heat, id.expert});
    const Slot slot = std::exchange(entry(id).slot, {});
    empty_slots(slot.giver).push_back(slot);
}

}  // namespace spillway
