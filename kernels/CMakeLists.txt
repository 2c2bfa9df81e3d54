add_library(spillway_kernels INTERFACE)
target_include_directories(spillway_kernels INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(cpu)
if(SPILLWAY_CUDA)
    add_subdirectory(cuda)
endif()
