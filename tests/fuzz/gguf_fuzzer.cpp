#include <sys/mman.h>

#include "fuzz/properties.h"
#include "support/file_bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    static const std::string in_memory =
        "/proc/self/fd/" + std::to_string(::memfd_create("gguf", 0));
    spillway::testing::check_gguf(spillway::testing::write_bytes(in_memory, {data, size}));
    return 0;
}
