spillway_test(store LIBRARIES spillway_store)
target_compile_options(store_test PRIVATE -O0)
