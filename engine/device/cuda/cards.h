// Finds the machine's cards, without starting any.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>
#include <string>

namespace spillway::cuda {

struct FoundCard {
    int index = 0;
    cudaDeviceProp properties{};
    std::string pci_bus_id;
    uint64_t free_bytes = 0;  ///< All of it, where NVML cannot tell.
};

/// That card, or else the usable one with most free VRAM. Throws Error if there is none.
FoundCard choose_card(std::optional<int> index);

/// Loads the kernels on the thread's card, and gives the architecture whose instructions they may
/// use, such as 86. Throws Error, saying what to install, if the driver cannot load them.
int load_kernels(const FoundCard& card);

}  // namespace spillway::cuda
