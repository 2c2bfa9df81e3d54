#pragma once

#include <condition_variable>
#include <exception>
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

    /// Beside the page that is due next, it keeps no more than fit so many bytes.
    void limit_ram(uint64_t bytes);
    /// What those take, or will once they are read.
    [[nodiscard]] uint64_t ram_bytes() const;
    /// Whether that page is still to be taken.
    [[nodiscard]] bool has(const PageName& name) const;
    /// Waits for such a page, and drops those before it. It gives and throws what `read_page` does.
    std::optional<Page> take(const PageName& name);

private:
    struct Entry {
        File file;
        uint64_t bytes = 0;
        enum : uint8_t { Unread, Reading, Read } state = Unread;
        std::optional<Page> page;
        std::exception_ptr failure;
    };

    [[nodiscard]] size_t index_of(const PageName& name) const;
    /// Moves `end_`, and drops the pages that are not wanted.
    void settle();
    void serve(const std::stop_token& stop);

    std::vector<Entry> entries_;
    mutable std::mutex mutex_;
    std::condition_variable_any changed_;
    uint64_t limit_bytes_;
    // The entries that are wanted:
    size_t due_ = 0;
    size_t end_ = 0;
    std::vector<std::jthread> threads_;  // Last, so that they end first.
};

}  // namespace spillway
