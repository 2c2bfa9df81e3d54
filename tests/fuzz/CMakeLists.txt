add_library(spillway_properties STATIC properties.cpp)
target_include_directories(spillway_properties PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(spillway_properties PUBLIC spillway_text)

option(SPILLWAY_FUZZ "Build the libFuzzer programs, and sanitize what they run (needs Clang)" OFF)
if(SPILLWAY_FUZZ)
    foreach(library gguf text)
        target_compile_options(spillway_${library} PUBLIC
            -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
            -D_GLIBCXX_ASSERTIONS)
        target_link_options(spillway_${library} PUBLIC -fsanitize=address,undefined)
    endforeach()
    foreach(input gguf template tokenizer)
        add_executable(${input}_fuzzer ${input}_fuzzer.cpp)
        set_target_properties(${input}_fuzzer PROPERTIES
            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
        target_link_libraries(${input}_fuzzer PRIVATE spillway_properties -fsanitize=fuzzer)
    endforeach()
endif()
