#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>

#include "faults.h"

using spillway::testing::faults;

namespace {

cudaError_t failing_if(bool fails, cudaError_t error) {
    return fails ? error : cudaSuccess;
}

thread_local int current_card = 0;

cudaError_t work_on_card(cudaError_t status = cudaSuccess) {
    faults->driver->used_cards.insert(current_card);
    return status;
}

}  // namespace

// Defines the wrapper of a call, whose fake version follows as a block. `name` is expanded first,
// since CUDA 12 renames some calls by macro.
#define FAKE(name, parameters, arguments) FAKE_EXPANDED(name, parameters, arguments)
#define FAKE_EXPANDED(name, parameters, arguments)                                 \
    extern "C" cudaError_t __real_##name parameters;                               \
    static cudaError_t fake_##name parameters;                                     \
    extern "C" cudaError_t __wrap_##name parameters {                              \
        return (faults && faults->driver ? fake_##name : __real_##name) arguments; \
    }                                                                              \
    static cudaError_t fake_##name parameters

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

FAKE(cudaDriverGetVersion, (int* version), (version)) {
    *version = faults->driver->too_old ? 11040 : CUDART_VERSION;
    return cudaSuccess;
}

FAKE(cudaGetDeviceCount, (int* count), (count)) {
    *count = static_cast<int>(faults->driver->card_gibibytes.size());
    return failing_if(faults->driver->too_old, cudaErrorInsufficientDriver);
}

FAKE(cudaGetDeviceProperties, (cudaDeviceProp * card, int index), (card, index)) {
    std::strcpy(card->name, "Test Card");
    card->major = faults->driver->card_generation;
    card->multiProcessorCount = 1;
    card->totalGlobalMem = static_cast<size_t>(faults->driver->card_gibibytes.at(index)) << 30;
    return cudaSuccess;
}

FAKE(cudaDeviceGetPCIBusId, (char* id, int size, int index), (id, size, index)) {
    return cudaSuccess;
}

FAKE(cudaSetDevice, (int index), (index)) {
    current_card = index;
    return cudaSuccess;
}

FAKE(cudaFuncGetAttributes, (cudaFuncAttributes * attributes, const void* kernel),
     (attributes, kernel)) {
    if (faults->driver->lacks_code) return cudaErrorNoKernelImageForDevice;
    return work_on_card(failing_if(faults->driver->cannot_compile, cudaErrorUnsupportedPtxVersion));
}

FAKE(cudaStreamCreateWithPriority, (cudaStream_t * stream, unsigned flags, int priority),
     (stream, flags, priority)) {
    *stream = cudaStreamPerThread;
    return work_on_card();
}

FAKE(cudaStreamDestroy, (cudaStream_t stream), (stream)) {
    return work_on_card();
}

FAKE(cudaStreamSynchronize, (cudaStream_t stream), (stream)) {
    return work_on_card(failing_if(faults->driver->has_crashed, cudaErrorIllegalAddress));
}

FAKE(cudaMalloc, (void** memory, size_t bytes), (memory, bytes)) {
    if (faults->driver->is_full) return cudaErrorMemoryAllocation;
    *memory = std::malloc(bytes);
    return work_on_card();
}

FAKE(cudaFree, (void* memory), (memory)) {
    std::free(memory);
    return work_on_card();
}

FAKE(cudaMemsetAsync, (void* memory, int value, size_t bytes, cudaStream_t stream),
     (memory, value, bytes, stream)) {
    std::memset(memory, value, bytes);
    return cudaSuccess;
}

FAKE(cudaHostRegister, (void* memory, size_t bytes, unsigned flags), (memory, bytes, flags)) {
    return work_on_card(failing_if(faults->driver->refuses_pinning, cudaErrorOperatingSystem));
}

#pragma GCC diagnostic pop
