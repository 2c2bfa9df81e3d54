spillway_test(tokenizer LIBRARIES spillway_properties)
spillway_test(chat LIBRARIES spillway_properties)
target_compile_definitions(chat_test PRIVATE CASES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
