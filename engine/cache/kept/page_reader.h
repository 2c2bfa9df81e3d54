#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "cache/kept/page.h"

namespace spillway {

/// Reads page files in their order on a few threads, ahead of the one that takes them.
class PageReader {
public:
    struct File {
        PageName name;
        std::filesystem::path path;
    };

    /// See `limit_ram`.
    PageReader(const std::vector<File>& files, uint64_t ram_bytes);

    /// Beside the page that is due next, it starts on no more than fit so many bytes.
    void limit_ram(uint64_t bytes);
    /// Whether that page is still to be taken.
    [[nodiscard]] bool has(const PageName& name) const;
    /// Waits for such a page, and drops those before it. Nothing if `read_page` gives nothing.
    std::optional<Page> take(const PageName& name);

private:
    struct Entry {
        File file;
        uint64_t bytes = 0;
        bool is_read = false;
        std::optional<Page> page;
    };

    [[nodiscard]] size_t index_of(const PageName& name) const;
    [[nodiscard]] bool may_start() const;
    void serve(const std::stop_token& stop);

    std::vector<Entry> entries_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    uint64_t ram_bytes_;
    size_t due_ = 0;
    size_t unstarted_ = 0;
    std::vector<std::jthread> threads_;  // Last, so that they end first.
};

}  // namespace spillway
