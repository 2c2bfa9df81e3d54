spillway_test(cli LIBRARIES spillway_test_support)
target_compile_definitions(cli_test PRIVATE SPILLWAY_CLI="$<TARGET_FILE:spillway-cli>")
add_dependencies(cli_test spillway-cli)
