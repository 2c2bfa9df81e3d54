spillway_test(desktop LIBRARIES spillway_desktop)
target_compile_options(desktop_test PRIVATE -O0)
