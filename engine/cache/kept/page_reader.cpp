#include "cache/kept/page_reader.h"

#include <algorithm>
#include <utility>

#include "cache/kept/page_file.h"
#include "log/log.h"

namespace spillway {

PageReader::PageReader(const std::vector<File>& files, uint64_t ram_bytes) : ram_bytes_(ram_bytes) {
    for (const File& file : files) {
        std::error_code is_gone;
        const uint64_t bytes = std::filesystem::file_size(file.path, is_gone);
        entries_.push_back({file, is_gone ? 0 : bytes});
    }
    // Enough that the disk has work while some of them clear memory or check their page.
    constexpr size_t most_threads = 6;
    while (threads_.size() < std::min(files.size(), most_threads))
        threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

void PageReader::limit_ram(uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    ram_bytes_ = bytes;
    changed_.notify_all();
}

size_t PageReader::index_of(const PageName& name) const {
    size_t index = due_;
    while (index < entries_.size() && entries_[index].file.name != name) ++index;
    return index;
}

bool PageReader::has(const PageName& name) const {
    return index_of(name) < entries_.size();
}

std::optional<Page> PageReader::take(const PageName& name) {
    const size_t index = index_of(name);
    Entry& entry = entries_.at(index);
    std::unique_lock lock(mutex_);
    for (; due_ < index; ++due_) entries_[due_].page.reset();
    unstarted_ = std::max(unstarted_, index);
    changed_.notify_all();
    changed_.wait(lock, [&] { return entry.is_read; });
    ++due_;
    changed_.notify_all();
    return std::exchange(entry.page, std::nullopt);
}

bool PageReader::may_start() const {
    if (unstarted_ == entries_.size()) return false;
    uint64_t bytes = 0;
    for (size_t index = due_ + 1; index <= unstarted_; ++index) bytes += entries_[index].bytes;
    return bytes <= ram_bytes_;
}

void PageReader::serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return may_start(); }) && !stop.stop_requested()) {
        const size_t index = unstarted_++;
        Entry& entry = entries_[index];
        lock.unlock();
        std::optional<Page> page;
        try {
            page = read_page(entry.file.path, entry.file.name);
        } catch (const std::exception& error) {
            log::info("A kept page was not read: {}", error.what());
        }
        lock.lock();
        if (index >= due_) entry.page = std::move(page);
        entry.is_read = true;
        changed_.notify_all();
    }
}

}  // namespace spillway
