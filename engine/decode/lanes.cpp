#include "decode/lanes.h"

#include <fmt/format.h>

#include <algorithm>

#include "log/log.h"

namespace spillway {
namespace {

constexpr int capacity_step = 256;
/// To read so many tokens again is cheaper than to keep one more state.
constexpr int near_tokens = 128;
/// A chat's next prompt may differ from the last in so many tokens at its end.
constexpr int prompt_tail_tokens = 16;

/// A failure costs only what would have been kept.
void try_to_keep(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        log::info("A prompt was not kept: {}", error.what());
    }
}

}  // namespace

Lanes::Lanes(LaneMemory& memory, PageStore& store, const Options& options)
    : memory_(memory),
      store_(store),
      base_tokens_(options.base_tokens),
      tree_tokens_(options.tree_tokens) {
    const Seat& seat = seats_.emplace_back(memory.make_lane(base_tokens_));
    if (options.identity.empty()) return;
    Device& device = seat.target->runner().device();
    keeper_.emplace(device, store, options.identity);
    if (seat.draft) draft_keeper_.emplace(device, store, options.draft_identity);
}

void Lanes::for_each(const std::function<void(Lane&)>& visit) {
    std::ranges::for_each(seats_, visit);
}

std::list<Lanes::Seat>::iterator Lanes::seat_of(const Lane& lane) {
    return std::ranges::find_if(seats_, [&](const Seat& seat) { return &seat == &lane; });
}

int Lanes::busy_count() const {
    return static_cast<int>(std::ranges::count(seats_, true, &Seat::is_busy));
}

int Lanes::tree_tokens() const {
    return tree_tokens_ / std::max(busy_count(), 1);
}

int Lanes::capacity_for(int tokens) const {
    return static_cast<int>(round_up(tokens + tokens / 4 + tree_tokens() + 1, capacity_step));
}

std::vector<int> Lanes::capacities(const Seat* changed, int capacity) const {
    std::vector<int> all;
    for (const Seat& seat : seats_) all.push_back(&seat == changed ? capacity : seat.capacity());
    if (changed == nullptr && capacity > 0) all.push_back(capacity);
    return all;
}

Lanes::Seat* Lanes::best_idle(std::span<const Token> text) {
    const auto merit = [&](const Seat& seat) {
        return std::tuple(!seat.is_busy, seat.target->sequence().reusable(text), seat.capacity());
    };
    Seat& best = *std::ranges::max_element(seats_, {}, merit);
    return best.is_busy ? nullptr : &best;
}

Lane* Lanes::acquire(const Claim& claim) {
    const bool has_company = busy_count() > 0;
    if (has_company && is_full_) return nullptr;
    is_full_ = false;
    const int tokens = static_cast<int>(claim.text.size());
    Seat* seat = best_idle(claim.text);
    if (seat == nullptr) seat = add(std::min(capacity_for(tokens), claim.max_tokens), claim.stop);
    if (seat == nullptr) return nullptr;

    // A chat that goes on loses nothing that it could want again.
    const auto shared = std::ranges::mismatch(seat->text, claim.text).in1 - seat->text.begin();
    if (seat->chat != claim.chat || shared < seat->prompt_tokens - prompt_tail_tokens) keep(*seat);
    // To grow it, layers may have to move, which leaves the disk time to spare.
    if (keeper_ && tokens > seat->capacity()) keeper_->expect(seat->target->sequence(), claim.text);
    if (!fit(*seat, claim)) {
        store_.drop_expected();
        if (has_company) return nullptr;
        throw Error(fmt::format(
            "There is no longer memory for a context of {} tokens; another program has taken it.",
            tokens));
    }
    seat->is_busy = true;
    seat->chat = claim.chat;
    seat->is_forgotten = false;
    seat->text.clear();
    since_change_ = {};
    return seat;
}

int Lanes::restore(Lane& lane, std::span<const Token> text, const std::stop_token& stop) {
    if (!keeper_) {
        lane.target->retain(text);
        return lane.target->size();
    }
    if (draft_keeper_) {
        const std::vector<Token> known = lane.draft->known(text);
        lane.draft->retain(known);
        draft_keeper_->restore(lane.draft->sequence(), known, stop);
    }
    const int covered = keeper_->restore(lane.target->sequence(), text, stop);
    store_.drop_expected();
    return covered;
}

bool Lanes::fit(Lane& lane, const Claim& claim) {
    Seat& seat = *seat_of(lane);
    const int tokens = seat.needed_tokens = static_cast<int>(claim.text.size());
    if (std::min(tokens + tree_tokens(), claim.max_tokens) <= seat.capacity()) return true;
    if (!is_full_ && grow(seat, std::min(capacity_for(tokens), claim.max_tokens), claim.stop))
        return true;
    const int least = std::min(static_cast<int>(round_up(tokens, capacity_step)), claim.max_tokens);
    return tokens <= seat.capacity() || grow(seat, least, claim.stop);
}

Lanes::Seat* Lanes::add(int capacity, const std::stop_token& stop) {
    const auto make = [&] { seats_.emplace_back(memory_.make_lane(capacity)); };
    return allocate(capacities(nullptr, capacity), stop, make) ? &seats_.back() : nullptr;
}

bool Lanes::grow(Seat& seat, int capacity, const std::stop_token& stop) {
    drop_idle(seat);
    return allocate(capacities(&seat, capacity), stop, [&] { resize(seat, capacity); });
}

bool Lanes::allocate(std::span<const int> capacities, const std::stop_token& stop,
                     const std::function<void()>& take) {
    since_change_ = {};
    is_settled_ = false;
    try {
        if (memory_.make_room(capacities, stop)) {
            take();
            return is_settled_ = true;
        }
    } catch (const OutOfDeviceMemory& error) {
        log::info("A context could not grow: {}", error.what());
    }
    is_full_ = true;
    return false;
}

/// The target is never the larger, whatever fails.
void Lanes::resize(Seat& seat, int capacity) {
    if (capacity < seat.capacity()) seat.target->sequence().resize(capacity);
    if (seat.draft) seat.draft->sequence().resize(capacity);
    seat.target->sequence().resize(capacity);
}

void Lanes::drop_idle(const Seat& spared) {
    const auto is_dropped = [&](const Seat& seat) { return !seat.is_busy && &seat != &spared; };
    for (Seat& seat : seats_) {
        if (is_dropped(seat)) keep(seat);
    }
    seats_.remove_if(is_dropped);
}

void Lanes::release(Lane& lane, std::span<const Token> text, int prompt_tokens, bool over) {
    const auto place = seat_of(lane);
    seats_.splice(seats_.begin(), seats_, place);
    Seat& seat = *place;
    seat.is_busy = false;
    is_full_ = !over;
    has_failed_trim_ = false;
    since_change_ = {};
    hold(seat, seat.is_forgotten ? text.first(0) : text);
    seat.prompt_tokens = std::min(prompt_tokens, seat.needed_tokens);
}

/// Leaves it with what it has of that text.
void Lanes::hold(Seat& seat, std::span<const Token> text) {
    try {
        seat.target->retain(text);
        if (seat.draft) seat.draft->retain(seat.draft->known(text));
    } catch (const Error&) {
        seat.target->truncate(0);
        if (seat.draft) seat.draft->truncate(0);
    }
    seat.text.assign(text.begin(), text.begin() + seat.target->size());
    seat.needed_tokens = seat.target->size();
    seat.is_kept = false;
}

void Lanes::keep_slots(Lane& lane, std::span<const Token> text) {
    const Seat& seat = *seat_of(lane);
    if (keeper_ && !seat.is_forgotten)
        try_to_keep([&] { keeper_->keep_slots({lane.target->sequence(), text, seat.chat}); });
}

void Lanes::keep_state(Lane& lane, std::span<const Token> text) {
    const Seat& seat = *seat_of(lane);
    if (keeper_ && !seat.is_forgotten)
        try_to_keep([&] { keeper_->keep_state({lane.target->sequence(), text, seat.chat}); });
}

void Lanes::keep(Seat& seat, const std::function<bool()>& has_time) {
    const auto keep_whole = [&](PromptKeeper& keeper, Context& context) {
        std::vector<Token> text = context.known(seat.text);
        text.resize(context.sequence().reusable(text));
        const PromptKeeper::Job job{context.sequence(), text, seat.chat, has_time};
        if (!keeper.keep_slots(job)) return false;
        keeper.keep_state(job, near_tokens);
        return true;
    };
    if (seat.is_kept || !keeper_) return;
    seat.is_kept = true;
    try_to_keep([&] {
        seat.is_kept = keep_whole(*keeper_, *seat.target) &&
                       (!draft_keeper_ || keep_whole(*draft_keeper_, *seat.draft));
    });
}

void Lanes::keep_idle(const std::function<bool()>& has_time) {
    store_.drop_expected();  // A reply may have been stopped before it took its pages.
    for (Seat& seat : seats_) {
        if (!seat.is_busy) keep(seat, has_time);
    }
}

void Lanes::forget(const std::optional<std::string>& chat) {
    for (Seat& seat : seats_) {
        if (chat && seat.chat != *chat) continue;
        seat.is_forgotten = true;
        if (!seat.is_busy) hold(seat, {});
    }
    store_.forget(chat);
}

int Lanes::trimmed_capacity(const Seat& seat) const {
    const int least = seats_.size() == 1 ? base_tokens_ : std::min(base_tokens_, seat.capacity());
    const int needed = capacity_for(seat.needed_tokens);
    return std::max(least, needed + needed / 4 < seat.capacity() ? needed : seat.capacity());
}

std::optional<Seconds> Lanes::time_to_trim() const {
    constexpr Seconds patience(3);
    const auto has_spare = [this](const Seat& seat) {
        return (!seat.is_busy && seats_.size() > 1) || trimmed_capacity(seat) != seat.capacity();
    };
    if (has_failed_trim_ || (is_settled_ && std::ranges::none_of(seats_, has_spare)))
        return std::nullopt;
    return patience - since_change_.elapsed();
}

void Lanes::trim() {
    const auto busy = std::ranges::find(seats_, true, &Seat::is_busy);
    drop_idle(busy == seats_.end() ? seats_.front() : *busy);
    try {
        for (Seat& seat : seats_) resize(seat, trimmed_capacity(seat));
        memory_.settle(capacities());
        is_settled_ = true;
    } catch (const std::exception& error) {
        log::info("The context's memory was not given back: {}", error.what());
        has_failed_trim_ = true;
    }
}

}  // namespace spillway
