#include "cache/kept/page_reader.h"

#include <algorithm>
#include <utility>

#include "cache/kept/page_file.h"

namespace spillway {

PageReader::PageReader(const std::vector<File>& files, uint64_t ram_bytes)
    : limit_bytes_(ram_bytes) {
    for (const File& file : files) {
        std::error_code is_gone;
        const uint64_t bytes = std::filesystem::file_size(file.path, is_gone);
        entries_.push_back({file, is_gone ? 0 : bytes});
    }
    settle();
    // Enough that the disk has work while some of them clear memory or check their page.
    constexpr size_t most_threads = 6;
    while (threads_.size() < std::min(files.size(), most_threads))
        threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

void PageReader::limit_ram(uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    limit_bytes_ = bytes;
    settle();
}

uint64_t PageReader::ram_bytes() const {
    const std::scoped_lock lock(mutex_);
    uint64_t bytes = 0;
    for (size_t index = due_ + 1; index < end_; ++index) bytes += entries_[index].bytes;
    return bytes;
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
    due_ = index;
    settle();
    changed_.wait(lock, [&] { return entry.state == Entry::Read; });
    std::optional<Page> page = std::exchange(entry.page, std::nullopt);
    ++due_;
    settle();
    if (entry.failure) std::rethrow_exception(entry.failure);
    return page;
}

void PageReader::settle() {
    uint64_t bytes = 0;
    end_ = std::min(due_ + 1, entries_.size());
    while (end_ < entries_.size() && (bytes += entries_[end_].bytes) <= limit_bytes_) ++end_;
    for (size_t index = 0; index < entries_.size(); ++index) {
        Entry& entry = entries_[index];
        if (entry.state != Entry::Read || (index >= due_ && index < end_)) continue;
        entry.page.reset();
        entry.state = Entry::Unread;
    }
    changed_.notify_all();
}

void PageReader::serve(const std::stop_token& stop) {
    Entry* entry = nullptr;
    const auto finds_unread = [&] {
        const std::span wanted = std::span(entries_).subspan(due_, end_ - due_);
        const auto first = std::ranges::find(wanted, Entry::Unread, &Entry::state);
        entry = first == wanted.end() ? nullptr : &*first;
        return entry != nullptr;
    };
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, finds_unread) && !stop.stop_requested()) {
        entry->state = Entry::Reading;
        lock.unlock();
        std::optional<Page> page;
        std::exception_ptr failure;
        try {
            page = read_page(entry->file.path, entry->file.name);
        } catch (...) {
            failure = std::current_exception();
        }
        lock.lock();
        entry->page = std::move(page);
        entry->failure = failure;
        entry->state = Entry::Read;
        settle();
    }
}

}  // namespace spillway
