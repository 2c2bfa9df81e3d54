#include "device/pinned.h"

#include <algorithm>
#include <future>
#include <vector>

namespace spillway {

Buffer allocate_pinned(Device& device, uint64_t bytes) {
    if (bytes == 0) return {};
    Buffer pages = allocate_pages(bytes);
    // The driver would fault them in itself, and hold up every upload while it did. One core clears
    // only about 5 GB a second.
    constexpr uint64_t page_bytes = 4096;
    constexpr uint64_t most_threads = 4;
    constexpr uint64_t share_step = uint64_t{16} << 20;
    const uint64_t share = round_up(bytes / most_threads + 1, share_step);
    const auto touch = [&](uint64_t first) {
        for (uint64_t at = first; at < std::min(bytes, first + share); at += page_bytes)
            pages.data()[at] = 0;
    };
    std::vector<std::future<void>> helpers;
    for (uint64_t first = share; first < bytes; first += share)
        helpers.push_back(std::async(touch, first));
    touch(0);
    for (std::future<void>& helper : helpers) helper.get();
    return device.pin(std::move(pages));
}

}  // namespace spillway
