spillway_test(engine LIBRARIES spillway_engine spillway_cuda_device spillway_test_support)
target_compile_definitions(engine_test PRIVATE QT_NO_KEYWORDS)

foreach(name kept_prompts shared_passes)
    spillway_test(${name} LIBRARIES spillway_engine spillway_runtime spillway_test_support)
    target_compile_options(${name}_test PRIVATE -O0)
    target_compile_definitions(${name}_test PRIVATE QT_NO_KEYWORDS)
endforeach()
target_link_libraries(kept_prompts_test PRIVATE spillway_page_properties)

# The linker sends the engine's calls of these functions to their __wrap_ versions.
spillway_test(faults SOURCES faulty_system.cpp LIBRARIES spillway_runtime spillway_test_support)
set(wrapped open pread io_uring_queue_init
    _ZN8spillway16make_cuda_deviceERKNS_11CudaOptionsE)
if(SPILLWAY_CUDA)
    target_sources(faults_test PRIVATE faulty_driver.cpp)
    target_compile_definitions(faults_test PRIVATE SPILLWAY_CUDA)
    list(APPEND wrapped
        cudaDeviceGetPCIBusId cudaDriverGetVersion cudaFree cudaFuncGetAttributes
        cudaGetDeviceCount cudaGetDeviceProperties cudaGetDeviceProperties_v2 cudaHostRegister
        cudaMalloc cudaMemsetAsync cudaSetDevice cudaStreamCreateWithPriority cudaStreamDestroy
        cudaStreamSynchronize)
endif()
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(faults_test PRIVATE ${wrapped})
target_compile_options(faults_test PRIVATE -O0)
target_compile_definitions(faults_test PRIVATE QT_NO_KEYWORDS)
