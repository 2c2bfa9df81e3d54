pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.3)

spillway_engine_part(device
    SOURCES buffer.cpp cpu_assist.cpp host_cores.cpp host_memory.cpp host_platform.cpp pinned.cpp
            system_files.cpp
            cpu/cpu_device.cpp cpu/products.cpp cpu/queues.cpp cpu/thread_pool.cpp
    LIBRARIES spillway_kernels_cpu spillway_log PkgConfig::HWLOC)
