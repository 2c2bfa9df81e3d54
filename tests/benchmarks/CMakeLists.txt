if(SPILLWAY_CUDA)
    add_executable(cuda_kernels_benchmark cuda_kernels_benchmark.cpp)
    set_target_properties(cuda_kernels_benchmark PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    target_include_directories(cuda_kernels_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(cuda_kernels_benchmark PRIVATE spillway_cuda_device spillway_stream)
endif()
