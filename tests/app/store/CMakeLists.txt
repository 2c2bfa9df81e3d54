spillway_test(store LIBRARIES spillway_app_properties spillway_store)
target_compile_options(store_test PRIVATE -O0)
