#include "fuzz/properties.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    spillway::testing::check_template({data, size});
    return 0;
}
