spillway_engine_part(gguf
    SOURCES
        encode.cpp file_kind.cpp gguf_file.cpp header.cpp input_file.cpp metadata.cpp
        type_names.cpp writer.cpp
    LIBRARIES spillway_kernels_cpu)
