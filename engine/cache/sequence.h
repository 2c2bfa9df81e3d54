#pragma once

#include <memory>

#include "cache/final_states.h"
#include "cache/kv_cache.h"
#include "cache/slot_tree.h"

namespace spillway {

/// All that a model remembers of one conversation: its tokens, and what each layer keeps of them.
/// For the engine thread alone.
class Sequence {
public:
    Sequence(Device& device, const CacheSpec& spec, int capacity, KvType type = KvType::F16);
    ~Sequence();
    Sequence(const Sequence&) = delete;
    Sequence& operator=(const Sequence&) = delete;

    static uint64_t host_bytes(const CacheSpec& spec, int capacity);

    /// No other sequence of this process has it, or ever had. It changes when the memory moves.
    [[nodiscard]] uint64_t id() const { return id_; }
    [[nodiscard]] int size() const { return slots_.size(); }
    [[nodiscard]] int capacity() const { return capacity_; }
    /// Whether it can take a token back without reading others again.
    [[nodiscard]] bool takes_guesses() const { return takes_guesses_; }
    [[nodiscard]] bool takes_trees() const { return takes_trees_; }
    /// The most nodes that the next tree may have.
    [[nodiscard]] int tree_room() const;
    /// Null unless its spec asks for them.
    [[nodiscard]] FinalStates* final_states() { return final_states_ ? &*final_states_ : nullptr; }
    [[nodiscard]] const KvCache& cache() const { return cache_; }
    [[nodiscard]] std::span<const Node> nodes() const { return slots_.nodes(); }
    /// Nodes that continue from the last slot.
    [[nodiscard]] std::vector<Node> chain(std::span<const Token> tokens) const {
        return slots_.chain(tokens);
    }

    /// The pictures of the text that it is to read, or null for none.
    void show(std::shared_ptr<Pictures> pictures);
    [[nodiscard]] Pictures* pictures() const { return pictures_.get(); }
    /// Whether it has ever been shown any.
    [[nodiscard]] bool sees() const { return sees_; }
    /// See Pictures::batch_size.
    [[nodiscard]] int batch_size(int first, int count) const {
        return pictures_ ? pictures_->batch_size(first, count) : count;
    }

    /// If windowed or recurrent layers cannot go back that far, the next pass first reads earlier
    /// tokens again.
    void truncate(int size) { slots_.truncate(size); }
    /// Keeps what it can of the start of `text`, along any branch of a tree, and drops all else.
    /// The new size says how much that was.
    void retain(std::span<const Token> text);

    /// How much of `text` that would keep, along the trunk.
    [[nodiscard]] int reusable(std::span<const Token> text) const;
    /// Drops the slots that no longer fit. If it throws, the capacity is the lesser of the two.
    void resize(int capacity);

    // For a PromptKeeper:

    /// Whether it can go on only from a slot after which its windows and recurrent state were kept.
    [[nodiscard]] bool has_state() const {
        return cache_.window() > 0 || cache_.recurrent() != nullptr;
    }
    /// All that it holds for every slot.
    [[nodiscard]] std::vector<Strip> strips() const;
    /// It holds the start of `text`, and all that the rest needs has been copied in.
    void adopt(std::span<const Token> text);
    /// Such copying has failed.
    void clear();

    // The steps of a pass, in order:

    /// Gives the nodes the next slots. Throws Error, and changes nothing, if they cannot have them.
    /// `are_guesses` says that they may soon be dropped, as a tree's always may.
    Batch append(std::span<const Node> nodes, bool are_guesses);
    /// The earlier slots that the cache has lost and `next` needs, in batches to run before it.
    [[nodiscard]] std::vector<Batch> lost_before(const Batch& next, int batch_tokens) const;
    /// With `checkpoint`, a later edit can go back to the start of this pass cheaply.
    void begin_pass(const BatchSlots& first_batch, int tokens, bool checkpoint);
    /// Only if the pass succeeded.
    void end_pass(const Batch& batch);

private:
    [[nodiscard]] Batch with_pictures(Batch batch) const;

    Device& device_;
    uint64_t id_;
    int capacity_;
    bool takes_guesses_;
    bool takes_trees_;
    int logged_nodes_;
    bool keeps_only_a_trees_states_;
    SlotTree slots_;
    KvCache cache_;
    std::optional<FinalStates> final_states_;
    std::shared_ptr<Pictures> pictures_;
    bool sees_ = false;
};

}  // namespace spillway
