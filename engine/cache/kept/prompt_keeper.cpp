#include "cache/kept/prompt_keeper.h"

#include <algorithm>

#include "device/control.h"
#include "device/drain.h"
#include "device/pinned.h"
#include "device/stopwatch.h"
#include "log/log.h"

namespace spillway {
namespace {

/// Some slots of a strip.
struct Stretch {
    Strip strip;
    int first = 0;
    int end = 0;

    [[nodiscard]] size_t head_bytes() const { return strip.head_bytes(first, end); }
};
/// The memory that a page is a copy of, in its order.
using Stretches = std::vector<Stretch>;

Stretches stretches_of(const std::vector<Strip>& strips, int first, int end) {
    Stretches all;
    for (const Strip& strip : strips) all.push_back({strip, first, end});
    return all;
}

Stretches state_stretches(const KvCache& cache, std::span<uint8_t> recurrent, int slots) {
    Stretches all =
        stretches_of(cache.strips(true), std::max(0, slots - cache.window() + 1), slots);
    if (!recurrent.empty())
        all.insert(all.begin(), {{recurrent.data(), recurrent.size(), 1}, 0, 1});
    return all;
}

uint64_t size_of(const Stretches& all) {
    uint64_t bytes = 0;
    for (const Stretch& stretch : all) bytes += stretch.strip.heads * stretch.head_bytes();
    return bytes;
}

/// Runs `enqueue` and waits for its copies, also if it throws: their pages may then be freed.
void copy_now(Queue& queue, const std::function<void()>& enqueue) {
    try {
        enqueue();
    } catch (...) {
        drain(queue);
        throw;
    }
    queue.finish();
}

enum class Towards : uint8_t { Page, Cache };

/// Leaves out the slots before `first` and from `end` on.
void copy_page(Device& device, Towards towards, const Stretches& all, const Page& page,
               int first = 0, int end = INT32_MAX) {
    // One that is only passing through is pinned for the while, which halves the time in all.
    const Buffer pinned =
        !page.data || device.is_mapped(page.data)
            ? Buffer()
            : device.pin({page.data.data(), page.data.bytes(), [](uint8_t* /*data*/) {}});
    Queue& queue = device.compute();
    copy_now(queue, [&] {
        for (uint8_t* packed = page.data.data(); const Stretch& stretch : all) {
            const Strip& strip = stretch.strip;
            const int start = std::max(first, stretch.first);
            strip.for_each_stretch(
                start, std::min(end, stretch.end),
                {packed + strip.head_bytes(stretch.first, start), stretch.head_bytes()},
                [&](Stripes own, Stripes paged, size_t bytes) {
                    if (towards == Towards::Page)
                        queue.copy_stripes(paged, own, bytes, strip.heads);
                    else
                        queue.copy_stripes(own, paged, bytes, strip.heads);
                });
            packed += strip.heads * stretch.head_bytes();
        }
    });
}

/// To unpin waits for the card, which would hold up the thread that writes pages.
Page download(Device& device, const Stretches& all, std::span<const Token> tokens, bool stays) {
    Page page{{tokens.begin(), tokens.end()},
              stays ? allocate_pinned(device, size_of(all)) : allocate_pages(size_of(all))};
    copy_page(device, Towards::Page, all, page);
    return page;
}

PageAge age_of(PageAge now, int slots) {
    return now - std::chrono::nanoseconds(slots);
}

bool may_wait(const PromptKeeper::Job& job) {
    return job.has_time && job.has_time();
}

}  // namespace

uint64_t PromptKeeper::transit_bytes(const CacheSpec& spec, KvType type) {
    CacheSpec windowed = spec;
    std::erase_if(windowed.layers, [](const LayerCacheSpec& layer) { return layer.window == 0; });
    const uint64_t page = KvCache::bytes(spec, Page::max_tokens, type) +
                          FinalStates::host_bytes(Page::max_tokens, spec.final_state_width);
    return 3 * (page + KvCache::bytes(windowed, spec.widest_window(), type));
}

std::vector<PrefixKey> PromptKeeper::keys_of(std::span<const Token> text) const {
    std::vector keys{root_};
    for (const Token token : text) keys.push_back(keys.back().then(token));
    return keys;
}

bool PromptKeeper::keep_slots(const Job& job) {
    const std::vector<PrefixKey> keys = keys_of(job.text);
    const std::vector<Strip> strips = job.sequence.strips();
    const PageAge now = PageAge::clock::now();
    store_.refresh();
    for (int first = 0; first < std::ssize(job.text); first += Page::max_tokens) {
        if (job.has_time && !job.has_time()) return false;
        const int end = std::min(first + Page::max_tokens, static_cast<int>(job.text.size()));
        const Stretches all = stretches_of(strips, first, end);
        const std::span tokens = job.text.subspan(first, end - first);
        PageStore::Offer offer{
            job.chat, {keys[first], keys[end]}, age_of(now, first), size_of(all), [&](bool stays) {
                return download(device_, all, tokens, stays);
            }};
        for (int shorter = first + 1; shorter < end; ++shorter)
            offer.outgrown.push_back({keys[first], keys[shorter]});
        if (!store_.keep(offer, [&] { return may_wait(job); }))
            return !job.has_time || job.has_time();
    }
    return true;
}

void PromptKeeper::keep_state(const Job& job, int near) {
    const KvCache& cache = job.sequence.cache();
    const int slots = static_cast<int>(job.text.size());
    if (!job.sequence.has_state() || slots == 0 || job.sequence.reusable(job.text) < slots) return;
    const RecurrentState* recurrent = cache.recurrent();
    const std::span state =
        recurrent != nullptr ? recurrent->state_after(slots) : std::span<uint8_t>();
    if (recurrent != nullptr && state.empty()) return;

    const std::vector<PrefixKey> keys = keys_of(job.text);
    store_.refresh();
    for (int earlier = std::max(1, slots - near); earlier < slots; ++earlier) {
        if (store_.has({keys[earlier], keys[earlier]})) return;
    }
    const Stretches all = state_stretches(cache, state, slots);
    store_.keep({job.chat,
                 {keys[slots], keys[slots]},
                 age_of(PageAge::clock::now(), slots),
                 size_of(all),
                 [&](bool stays) { return download(device_, all, {}, stays); }},
                [&] { return may_wait(job); });
}

std::pair<std::vector<PageName>, int> PromptKeeper::find(std::span<const Token> text,
                                                         std::span<const PrefixKey> keys) {
    std::vector<PageName> pages;
    size_t covered = 0;
    for (; covered + Page::max_tokens <= text.size(); covered += Page::max_tokens) {
        const PageName whole{keys[covered], keys[covered + Page::max_tokens]};
        if (!store_.has(whole)) break;
        pages.push_back(whole);
    }
    const auto [last, shared] = store_.closest(keys[covered], text.subspan(covered));
    if (shared > 0) pages.push_back(last);
    return {std::move(pages), static_cast<int>(covered) + shared};
}

void PromptKeeper::expect(const Sequence& sequence, std::span<const Token> text) {
    if (!store_.has_disk()) return;
    store_.refresh();
    const std::vector<PageName> pages = find(text, keys_of(text)).first;
    const size_t held = sequence.reusable(text) / Page::max_tokens;
    store_.expect(std::span(pages).subspan(std::min(held, pages.size())));
}

int PromptKeeper::restore(Sequence& sequence, std::span<const Token> text,
                          const std::stop_token& stop) {
    const Stopwatch watch;
    sequence.retain(text);
    const std::vector<PrefixKey> keys = keys_of(text);
    store_.refresh();
    while (true) {  // The store drops a page that turns out bad, so each round has fewer.
        const auto [pages, covered] = find(text, keys);
        int end = covered;
        while (sequence.has_state() && end > 0 && !store_.has({keys[end], keys[end]})) --end;
        if (end <= sequence.size()) return covered;

        int first = sequence.size() / Page::max_tokens * Page::max_tokens;
        const std::span wanted = std::span(pages)
                                     .first((end - 1) / Page::max_tokens + 1)
                                     .subspan(first / Page::max_tokens);
        const bool is_whole = store_.load(wanted, [&](const Page& page) {
            if (stop.stop_requested()) throw Interrupted();
            const int page_end = first + static_cast<int>(page.tokens.size());
            copy_page(device_, Towards::Cache, stretches_of(sequence.strips(), first, page_end),
                      page, sequence.size(), end);
            first = page_end;
        });
        if (!is_whole || (sequence.has_state() && !load_state(sequence, keys[end], end))) continue;
        log::debug("Restored {} tokens in {:.2f} s", end - sequence.size(),
                   watch.elapsed().count());
        sequence.adopt(text.first(end));
        return covered;
    }
}

bool PromptKeeper::load_state(Sequence& sequence, const PrefixKey& key, int slots) {
    const RecurrentState* recurrent = sequence.cache().recurrent();
    const Stretches all = state_stretches(
        sequence.cache(), recurrent != nullptr ? recurrent->memory() : std::span<uint8_t>(), slots);
    try {
        return store_.load(std::array{PageName{key, key}}, [&](const Page& page) {
            copy_page(device_, Towards::Cache, all, page);
        });
    } catch (...) {
        sequence.clear();
        throw;
    }
}

}  // namespace spillway
