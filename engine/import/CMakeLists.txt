find_package(nlohmann_json 3.11 REQUIRED)

spillway_engine_part(import
    SOURCES import.cpp json_file.cpp llama_config.cpp safetensors.cpp tokenizer_files.cpp
    LIBRARIES spillway_text nlohmann_json::nlohmann_json)
