#pragma once

#include "cache/kept/page_store.h"
#include "cache/sequence.h"

namespace spillway {

/// Copies the sequences of one model into pages, and back. For the engine thread.
///
/// Pages of slots serve any start of their text. Windows and recurrent layers can go on only from
/// a slot after which their state was kept too.
class PromptKeeper {
public:
    /// `identity` tells all that the cache's bytes depend on, besides the tokens.
    PromptKeeper(Device& device, PageStore& store, std::string_view identity)
        : device_(device), store_(store), root_(PrefixKey::of(identity)) {}

    /// The RAM that pages take on their way to and from the disk.
    static uint64_t transit_bytes(const CacheSpec& spec, KvType type);

    struct Job {
        const Sequence& sequence;
        std::span<const Token> text;  ///< The sequence's trunk starts with it.
        const std::string& chat;
        /// If set, the job may take its time, and waits for the disk, until this says otherwise.
        std::function<bool()> has_time = {};
    };
    /// False if its time ran out.
    bool keep_slots(const Job& job);
    /// That after the text, if the sequence still has it, and none of the `near` before is kept.
    void keep_state(const Job& job, int near = 0);

    /// Gives the sequence the longest start of `text` that it holds or the store has, and drops all
    /// else. Returns the longest that any kept text shares, which is more if state is lacking.
    int restore(Sequence& sequence, std::span<const Token> text, const std::stop_token& stop);
    /// Lets the disk start on what that will need.
    void expect(const Sequence& sequence, std::span<const Token> text);

private:
    /// For each length of the text, from 0 on.
    [[nodiscard]] std::vector<PrefixKey> keys_of(std::span<const Token> text) const;
    /// The pages that follow the text from its start, and how many of its tokens they cover.
    [[nodiscard]] std::pair<std::vector<PageName>, int> find(std::span<const Token> text,
                                                             std::span<const PrefixKey> keys);
    bool load_state(Sequence& sequence, const PrefixKey& key, int slots);

    Device& device_;
    PageStore& store_;
    PrefixKey root_;
};

}  // namespace spillway
