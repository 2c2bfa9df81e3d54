pkg_check_modules(URING REQUIRED IMPORTED_TARGET liburing)

spillway_engine_part(stream
    SOURCES
        disk_reader.cpp
        disk_stream.cpp
        model_files.cpp
        narrowing.cpp
        pipeline.cpp
        planner.cpp
        pread_reader.cpp
        rates.cpp
        uring_reader.cpp
        weight_layout.cpp
        weight_store.cpp
    LIBRARIES spillway_device spillway_gguf spillway_log PkgConfig::URING)
