spillway_engine_part(model
    SOURCES
        architectures.cpp
        llama.cpp
        rope.cpp
        spec_reader.cpp
        table_reader.cpp
        transformer.cpp
        workspace.cpp
    LIBRARIES spillway_stream)
