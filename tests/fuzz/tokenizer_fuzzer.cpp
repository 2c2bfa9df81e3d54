#include "fuzz/properties.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    spillway::testing::check_tokenizers({data, size});
    return 0;
}
