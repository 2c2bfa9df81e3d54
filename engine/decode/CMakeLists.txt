spillway_engine_part(decode
    SOURCES
        context.cpp
        draft/draft_tree.cpp
        draft/lookup_drafter.cpp
        draft/model_drafter.cpp
        draft/pass_times.cpp
        draft/speculator.cpp
        draft/tree_sizer.cpp
        generation.cpp
        kv_cache.cpp
        layer_shortcuts.cpp
        recurrent_state.cpp
        sampler.cpp
        slot_tree.cpp
    LIBRARIES spillway_model spillway_text)
