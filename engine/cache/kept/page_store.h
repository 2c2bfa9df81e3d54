#pragma once

#include <functional>
#include <set>

#include "cache/kept/page_reader.h"
#include "cache/kept/page_writer.h"

namespace spillway {

/// The pages of kept prompts, in RAM and perhaps on disk. In each, those that were wanted longest
/// ago give way. It is only ever a cache: any page may be missing. For the engine thread.
class PageStore {
public:
    /// With an empty `folder`, pages stay in RAM.
    PageStore(const std::filesystem::path& folder, uint64_t disk_cap_bytes);

    [[nodiscard]] bool has_disk() const { return folder_.has_value(); }
    /// One more page may be on its way to the disk, and two on their way back.
    void limit_ram(uint64_t bytes);

    /// Looks at the folder again, which other processes change too.
    void refresh();
    [[nodiscard]] bool has(const PageName& name) const;
    /// Of the pages of slots that follow `start`, the one that shares most of the start of
    /// `tokens`, and how many that is; 0 without any.
    [[nodiscard]] std::pair<PageName, int> closest(const PrefixKey& start,
                                                   std::span<const Token> tokens);
    /// Starts to read those that are only on disk for a `load`, as far as RAM has room. It drops
    /// what was read for any earlier call.
    void expect(std::span<const PageName> names);
    void drop_expected() { expected_.reset(); }
    /// Shows the pages to `visit` in turn, while the next are read. False at the first that has
    /// gone or is damaged; the store then has one copy less of it.
    bool load(std::span<const PageName> names, const std::function<void(const Page&)>& visit);

    struct Offer {
        std::string chat;
        PageName name;
        PageAge age;
        uint64_t bytes = 0;
        /// Not called if the store has the page. It is told whether the page will stay in RAM.
        std::function<Page(bool stays)> make;
        std::vector<PageName> outgrown;  ///< Shorter pages that it replaces.
    };
    /// False if there is no room for it. Where RAM is full, that may be for as long as the disk
    /// takes with earlier pages, and so it waits while `may_wait` says so.
    bool keep(const Offer& offer, const std::function<bool()>& may_wait);
    /// Drops what only this chat had, or with none named everything.
    void forget(const std::optional<std::string>& chat);

private:
    struct Held {
        std::shared_ptr<const Page> page;  ///< Shared until it has been written.
        PageAge age;
        std::set<std::string> chats;
    };

    /// Beside the pages that RAM holds.
    [[nodiscard]] uint64_t spare_ram_bytes() const;
    [[nodiscard]] std::vector<PageReader::File> only_on_disk(std::span<const PageName> names) const;
    bool free_ram(uint64_t bytes, PageAge age);
    void discard(PageFolder::Index::iterator file);
    void drop_outgrown(const Offer& offer);

    std::map<PageName, Held> held_;
    uint64_t ram_limit_bytes_ = 0;
    std::optional<PageFolder> folder_;
    PageFolder::Index on_disk_;
    std::optional<PageWriter> writer_;
    std::optional<PageReader> expected_;
};

}  // namespace spillway
