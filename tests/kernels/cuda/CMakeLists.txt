foreach(name IN ITEMS cuda_delta cuda_experts cuda_products cuda_tokens)
    spillway_test(${name} SOURCES rig.h LIBRARIES spillway_cuda_device spillway_decode)
    target_compile_definitions(${name}_test PRIVATE QT_NO_KEYWORDS)
endforeach()
