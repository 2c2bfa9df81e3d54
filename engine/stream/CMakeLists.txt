pkg_check_modules(URING REQUIRED IMPORTED_TARGET liburing)

spillway_engine_part(stream
    SOURCES
        assist_split.cpp
        block_loader.cpp
        cufile.cpp
        disk_choice.cpp
        disk_reader.cpp
        disk_stream.cpp
        expert_cache.cpp
        expert_runner.cpp
        expert_store.cpp
        gds_reader.cpp
        layer_store.cpp
        model_files.cpp
        narrowing.cpp
        pipeline.cpp
        planner.cpp
        pread_reader.cpp
        prediction.cpp
        rates.cpp
        uring_reader.cpp
        weight_layout.cpp
        weight_store.cpp
    LIBRARIES spillway_device spillway_gguf spillway_log PkgConfig::URING ${CMAKE_DL_LIBS})
set_target_properties(spillway_stream PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
