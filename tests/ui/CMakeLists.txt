# Puts the real window in a home folder of its own, and works it as a user would.
add_library(spillway_window_driver STATIC window_driver.cpp)
target_compile_options(spillway_window_driver PRIVATE -O0)
target_include_directories(spillway_window_driver PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(spillway_window_driver PUBLIC spillway_desktop Qt6::Test)

spillway_test(window LIBRARIES spillway_window_driver spillway_ui spillway_test_support)
target_compile_options(window_test PRIVATE -O0)

add_executable(window_tour window_tour.cpp)
target_link_libraries(window_tour PRIVATE spillway_window_driver spillway_ui)
target_compile_options(window_tour PRIVATE -O0)
set_target_properties(window_tour PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
