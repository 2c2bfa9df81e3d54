#include "cache/kept/page_store.h"

#include <algorithm>
#include <iterator>

#include "cache/kept/page_file.h"
#include "log/log.h"

namespace spillway {

PageStore::PageStore(const std::filesystem::path& folder, uint64_t disk_cap_bytes) {
    if (!folder.empty()) writer_.emplace(folder_.emplace(folder), disk_cap_bytes);
}

void PageStore::limit_ram(uint64_t bytes) {
    ram_limit_bytes_ = bytes;
    if (expected_) expected_->limit_ram(spare_ram_bytes());
    if (free_ram(0, PageAge::max()) || !writer_) return;
    writer_->cancel(std::nullopt);
    free_ram(0, PageAge::max());
}

/// For so many more bytes, at the cost of pages older than `age`. It drops none if that won't do.
bool PageStore::free_ram(uint64_t bytes, PageAge age) {
    std::vector<decltype(held_)::iterator> spare;
    for (auto entry = held_.begin(); entry != held_.end(); ++entry) {
        bytes += entry->second.page->data.bytes();
        if (entry->second.age < age && entry->second.page.use_count() == 1) spare.push_back(entry);
    }
    std::ranges::sort(spare, {}, [](const auto& entry) { return entry->second.age; });
    size_t count = 0;
    while (bytes > ram_limit_bytes_ && count < spare.size())
        bytes -= spare[count++]->second.page->data.bytes();
    if (bytes > ram_limit_bytes_) return false;
    for (const auto& entry : std::span(spare).first(count)) held_.erase(entry);
    return true;
}

void PageStore::refresh() {
    if (folder_) on_disk_ = folder_->list();
}

bool PageStore::has(const PageName& name) const {
    return held_.contains(name) || on_disk_.contains(name);
}

std::pair<PageName, int> PageStore::closest(const PrefixKey& start, std::span<const Token> tokens) {
    std::pair<PageName, int> best;
    const auto compare = [&](const PageName& name, std::span<const Token> own) {
        const auto shared = std::ranges::mismatch(own, tokens).in1 - own.begin();
        if (shared > best.second) best = {name, static_cast<int>(shared)};
    };
    for (auto at = held_.lower_bound({start}); at != held_.end() && at->first.start == start; ++at)
        compare(at->first, at->second.page->tokens);
    for (auto at = on_disk_.lower_bound({start});
         at != on_disk_.end() && at->first.start == start;) {
        const auto file = at++;
        if (held_.contains(file->first) || file->first.end == start) continue;
        const std::vector<Token> own = peek_page_tokens(file->second);
        // One with wrong tokens would never be loaded, and so never found out.
        PrefixKey end = start;
        for (const Token token : own) end = end.then(token);
        end == file->first.end ? compare(file->first, own) : discard(file);
    }
    return best;
}

uint64_t PageStore::spare_ram_bytes() const {
    uint64_t room = ram_limit_bytes_;
    for (const auto& [name, held] : held_) room -= std::min(room, held.page->data.bytes());
    return room;
}

std::vector<PageReader::File> PageStore::only_on_disk(std::span<const PageName> names) const {
    std::vector<PageReader::File> files;
    for (const PageName& name : names) {
        const auto file = on_disk_.find(name);
        if (file != on_disk_.end() && !held_.contains(name)) files.push_back({name, file->second});
    }
    return files;
}

void PageStore::expect(std::span<const PageName> names) {
    expected_.emplace(only_on_disk(names), spare_ram_bytes());
}

bool PageStore::load(std::span<const PageName> names,
                     const std::function<void(const Page&)>& visit) {
    const std::vector<PageReader::File> files = only_on_disk(names);
    const auto is_expected = [this](const PageReader::File& file) {
        return expected_ && expected_->has(file.name);
    };
    const uint64_t spare = spare_ram_bytes();
    const uint64_t room = spare - std::min(spare, expected_ ? expected_->ram_bytes() : 0);
    std::optional<PageReader> own;
    PageReader& reader = !files.empty() && std::ranges::all_of(files, is_expected)
                             ? expected_.value()
                             : own.emplace(files, room);
    for (const PageName& name : names) {
        if (const auto held = held_.find(name); held != held_.end()) {
            visit(*held->second.page);
            continue;
        }
        if (!on_disk_.contains(name)) return false;
        const std::optional<Page> page = reader.take(name);
        if (!page) {
            discard(on_disk_.find(name));
            return false;
        }
        visit(*page);
    }
    return true;
}

/// So that the page is written again.
void PageStore::discard(PageFolder::Index::iterator file) {
    std::error_code is_gone;
    if (std::filesystem::remove(file->second, is_gone))
        log::info("A kept page was damaged, and has been removed");
    on_disk_.erase(file);
}

bool PageStore::keep(const Offer& offer, const std::function<bool()>& may_wait) {
    const auto file = on_disk_.find(offer.name);
    auto held = held_.find(offer.name);
    std::shared_ptr<const Page> page = held == held_.end() ? nullptr : held->second.page;
    if (!page && file == on_disk_.end()) {
        bool fits = free_ram(offer.bytes, offer.age);
        if (!fits && !writer_) return false;
        for (bool is_idle = false; !fits && !is_idle; fits = free_ram(offer.bytes, offer.age)) {
            const bool waits = may_wait();
            is_idle = writer_->wait(Seconds(waits ? 0.002 : 0));
            if (!is_idle && !waits) return false;
        }
        page = std::make_shared<Page>(offer.make(fits));
        if (fits) held = held_.emplace(offer.name, Held{page}).first;
        if (expected_) expected_->limit_ram(spare_ram_bytes());
    }
    if (held != held_.end()) {
        held->second.age = offer.age;
        held->second.chats.insert(offer.chat);
        drop_outgrown(offer);
    }
    if (!writer_) return true;
    PageWriter::Order order{offer.chat, offer.name, offer.age, {}, std::move(page)};
    if (file != on_disk_.end()) order.source = file->second;
    std::ranges::copy_if(offer.outgrown, std::back_inserter(order.outgrown),
                         [this](const PageName& name) { return on_disk_.contains(name); });
    writer_->push(std::move(order));
    return true;
}

void PageStore::drop_outgrown(const Offer& offer) {
    for (const PageName& name : offer.outgrown) {
        const auto held = held_.find(name);
        if (held == held_.end()) continue;
        held->second.chats.erase(offer.chat);
        if (held->second.chats.empty()) held_.erase(held);
    }
}

void PageStore::forget(const std::optional<std::string>& chat) {
    drop_expected();
    for (auto& [name, held] : held_) {
        if (chat) held.chats.erase(*chat);
    }
    std::erase_if(held_, [&](const auto& entry) { return !chat || entry.second.chats.empty(); });
    if (writer_) writer_->cancel(chat);
    if (folder_) folder_->forget(chat);
}

}  // namespace spillway
