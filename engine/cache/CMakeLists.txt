pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

spillway_engine_part(cache
    SOURCES
        final_states.cpp kv_cache.cpp pictures.cpp recurrent_state.cpp sequence.cpp slot_tree.cpp
        kept/page.cpp kept/page_file.cpp kept/page_folder.cpp kept/page_reader.cpp
        kept/page_store.cpp kept/page_writer.cpp kept/prompt_keeper.cpp
    LIBRARIES spillway_device spillway_log PkgConfig::XXHASH)
