spillway_engine_part(decode
    SOURCES context.cpp generation.cpp kv_cache.cpp sampler.cpp slot_tree.cpp
    LIBRARIES spillway_model spillway_text)
