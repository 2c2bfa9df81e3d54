// Takes the place of the CUDA device in a build without the toolkit.
#include "device/cuda/cuda_device.h"
#include "spillway/error.h"

namespace spillway {

std::unique_ptr<Device> make_cuda_device() {
    throw Error("This copy of Spillway was built without CUDA.");
}

}  // namespace spillway
