add_subdirectory(cpu)
if(SPILLWAY_CUDA)
    add_subdirectory(cuda)
endif()
