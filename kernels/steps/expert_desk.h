// Where a card that runs its own cache leaves experts to the CPU, and waits for their results.
#pragma once

#include <thread>

#include "experts.h"
#include "steps/team.h"

namespace spillway {

/// In mapped RAM. The card writes an order and then its ticket. The host writes the results and
/// then the same number. The card posts no other order before it has read those.
struct ExpertDesk {
    static constexpr int max_tokens = 8;

    struct alignas(128) Order {
        int layer = 0;
        ExpertWork work;  ///< For its sizes.
        /// The experts; those that the host must leave out are inverted.
        int32_t choices[max_tokens * max_used_experts] = {};
    };
    alignas(128) uint32_t ticket = 0;
    alignas(128) uint32_t served = 0;
    Order order;
};

/// What the writer wrote before a `publish`, the reader sees once `observe` gives that number.
SPILLWAY_PORTABLE void publish(uint32_t& flag, uint32_t number) {
#ifdef __CUDA_ARCH__
    asm volatile("st.release.sys.u32 [%0], %1;" ::"l"(&flag), "r"(number) : "memory");
#else
    __atomic_store_n(&flag, number, __ATOMIC_RELEASE);
#endif
}

SPILLWAY_PORTABLE uint32_t observe(const uint32_t& flag) {
#ifdef __CUDA_ARCH__
    uint32_t number = 0;
    asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(number) : "l"(&flag) : "memory");
    return number;
#else
    return __atomic_load_n(&flag, __ATOMIC_ACQUIRE);
#endif
}

/// False if a card has waited for seconds, as for a program that is suspended. The driver would
/// soon end the kernel, and with it all use of the card.
SPILLWAY_PORTABLE bool await_number(const uint32_t& flag, uint32_t number) {
#ifdef __CUDA_ARCH__
    constexpr long long patience_cycles = 4'000'000'000;
    for (const long long start = clock64(); observe(flag) != number;) {
        if (clock64() - start > patience_cycles) return false;
    }
#else
    while (observe(flag) != number) std::this_thread::yield();
#endif
    return true;
}

}  // namespace spillway
