#include "cache/sequence.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "device/drain.h"
#include "spillway/error.h"

namespace spillway {
namespace {

uint64_t next_sequence_id() {
    static std::atomic<uint64_t> last = 0;
    return ++last;
}

int final_state_rows(bool keeps_only_a_trees, int capacity) {
    return keeps_only_a_trees ? std::min(capacity, max_tree_slots) : capacity;
}

}  // namespace

Sequence::Sequence(Device& device, const CacheSpec& spec, int capacity, KvType type)
    : device_(device),
      id_(next_sequence_id()),
      capacity_(capacity),
      takes_guesses_(spec.takes_guesses),
      takes_trees_(spec.takes_guesses && spec.takes_trees),
      logged_nodes_(spec.logged_nodes),
      keeps_only_a_trees_states_(spec.keeps_only_a_trees_states),
      cache_(device, spec, capacity, type) {
    if (spec.final_state_width == 0) return;
    final_states_.emplace(device, final_state_rows(keeps_only_a_trees_states_, capacity),
                          spec.final_state_width);
}

uint64_t Sequence::host_bytes(const CacheSpec& spec, int capacity) {
    return RecurrentState::host_bytes(spec) +
           FinalStates::host_bytes(final_state_rows(spec.keeps_only_a_trees_states, capacity),
                                   spec.final_state_width);
}

Sequence::~Sequence() {
    drain(device_.compute());
}

void Sequence::show(std::shared_ptr<Pictures> pictures) {
    pictures_ = std::move(pictures);
    sees_ = sees_ || pictures_;
}

Batch Sequence::with_pictures(Batch batch) const {
    if (!pictures_) return batch;
    for (int32_t& position : batch.positions) position = pictures_->position(position);
    if (std::ranges::any_of(batch.tokens, is_picture)) batch.pictures = pictures_.get();
    return batch;
}

void Sequence::retain(std::span<const Token> text) {
    const std::vector<int> moved = slots_.retain(text);
    const int first = size() - static_cast<int>(moved.size());
    try {
        cache_.gather(moved, first);
        if (final_states_) final_states_->gather(moved, first);
    } catch (...) {
        slots_.truncate(first);
        throw;
    }
    slots_.truncate(cache_.resumable(size(), size()));
}

int Sequence::reusable(std::span<const Token> text) const {
    const int shared = slots_.shared_with(text);
    return cache_.resumable(shared, shared);
}

void Sequence::resize(int capacity) {
    if (capacity == capacity_) return;
    id_ = next_sequence_id();
    capacity_ = std::min(capacity_, capacity);
    truncate(std::min(size(), capacity));
    cache_.resize(capacity, size());
    if (final_states_)
        final_states_->resize(final_state_rows(keeps_only_a_trees_states_, capacity));
    capacity_ = capacity;
}

std::vector<Strip> Sequence::strips() const {
    std::vector<Strip> all = cache_.strips(false);
    if (final_states_ && !keeps_only_a_trees_states_) all.push_back(final_states_->strip());
    return all;
}

void Sequence::adopt(std::span<const Token> text) {
    cache_.adopt(size(), static_cast<int>(text.size()));
    slots_.append(chain(text.subspan(size())));
}

void Sequence::clear() {
    truncate(0);
    cache_.adopt(0, 0);
}

int Sequence::tree_room() const {
    const int room = std::min(capacity_ - size(), max_tree_slots);
    if (logged_nodes_ == 0) return room;
    return std::min(room, logged_nodes_ - (size() - cache_.recurrent()->log_start(size())));
}

Batch Sequence::append(std::span<const Node> nodes, bool are_guesses) {
    if (size() + std::ssize(nodes) > capacity_) {
        throw Error(
            fmt::format("{} tokens do not fit a context of {}.", size() + nodes.size(), capacity_));
    }
    const int first = size();
    const bool fits_log = logged_nodes_ > 0 && std::ssize(nodes) <= tree_room();
    Batch batch = slots_.append(nodes);
    const bool is_tree = batch.slots.mask_words > 0;
    const RecurrentState* recurrent = cache_.recurrent();
    if (recurrent == nullptr || (!is_tree && !(are_guesses && fits_log)))
        return with_pictures(std::move(batch));

    slots_.truncate(first);
    const int log_start = recurrent->log_start(first);
    if (is_tree && !takes_trees_)
        throw Error("This model's recurrent layers cannot read a tree of tokens.");
    if (!fits_log || batch.slots.mask_start < log_start) {
        throw Error(fmt::format(
            "This model's recurrent layers take trees of up to {} tokens, at the end of the text.",
            logged_nodes_));
    }
    return with_pictures(slots_.append(nodes, log_start));
}

std::vector<Batch> Sequence::lost_before(const Batch& next, int batch_tokens) const {
    const int end = next.slots.first_slot;
    const int held = cache_.resumable(end, next.slots.mask_start);
    if (held == end) return {};
    SlotTree again = slots_;
    again.truncate(held);
    std::vector<Batch> batches;
    while (again.size() < end) {
        const int left = end - again.size();
        const int count = std::min(left, batch_size(again.size(), std::min(left, batch_tokens)));
        batches.push_back(with_pictures(again.append(nodes().subspan(again.size(), count))));
    }
    return batches;
}

void Sequence::begin_pass(const BatchSlots& first_batch, int tokens, bool checkpoint) {
    cache_.begin_pass(first_batch, tokens, checkpoint);
}

void Sequence::end_pass(const Batch& batch) {
    cache_.end_pass(batch.slots.first_slot + static_cast<int>(batch.tokens.size()));
}

}  // namespace spillway
