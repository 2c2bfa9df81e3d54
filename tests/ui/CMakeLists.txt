find_package(Qt6 6.4 REQUIRED COMPONENTS DBus Network Quick)

# Puts the real window in a home folder of its own, and works it as a user would.
add_library(spillway_window_driver STATIC random_use.cpp window_driver.cpp)
set_target_properties(spillway_window_driver PROPERTIES UNITY_BUILD ON)
target_include_directories(spillway_window_driver PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(spillway_window_driver PUBLIC spillway_desktop Qt6::Test)

set(libraries spillway_window_driver spillway_ui spillway_loopback_hub spillway_test_support)
spillway_test(window LIBRARIES ${libraries})
target_link_options(window_test PRIVATE LINKER:--wrap=_ZN8spillway10list_cardsEv)
spillway_test(drafting LIBRARIES ${libraries})
spillway_test(frame LIBRARIES ${libraries})
spillway_test(discover LIBRARIES ${libraries})
spillway_test(chatting LIBRARIES ${libraries})
spillway_test(connecting LIBRARIES ${libraries})
spillway_test(safety LIBRARIES ${libraries})
spillway_test(tool_use LIBRARIES ${libraries} spillway_sample_mcp_server)
spillway_test(attaching LIBRARIES ${libraries})
spillway_test(messages LIBRARIES ${libraries})
target_compile_definitions(safety_test PRIVATE SPILLWAY_WINDOW="$<TARGET_FILE:spillway>")
add_dependencies(safety_test spillway)

foreach(tool window_tour window_benchmark)
    add_executable(${tool} ${tool}.cpp)
    target_link_libraries(${tool} PRIVATE ${libraries})
    set_target_properties(${tool} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()

# They only wait for the window, and compile twice as fast this way.
foreach(target spillway_window_driver window_test chatting_test connecting_test safety_test
        drafting_test frame_test
        discover_test tool_use_test attaching_test messages_test window_tour window_benchmark)
    target_compile_options(${target} PRIVATE -O0)
endforeach()
