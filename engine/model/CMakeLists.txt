spillway_engine_part(model
    SOURCES
        architectures.cpp
        gemma.cpp
        gpt_oss.cpp
        layer_reader.cpp
        llama.cpp
        model_spec.cpp
        parameters.cpp
        phi.cpp
        qwen.cpp
        rope.cpp
        spec_reader.cpp
        table_reader.cpp
        transformer.cpp
        workspace.cpp
    LIBRARIES spillway_stream)
