spillway_test(install LIBRARIES spillway_test_support)
target_compile_options(install_test PRIVATE -O0)
target_compile_definitions(install_test PRIVATE
    CMAKE="${CMAKE_COMMAND}" BUILD_FOLDER="${PROJECT_BINARY_DIR}"
    SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" GENERATOR="${CMAKE_GENERATOR}"
    COMPILER="${CMAKE_CXX_COMPILER}" SANITIZERS="${SPILLWAY_SANITIZE}")
add_dependencies(install_test spillway_library spillway-cli)
if(SPILLWAY_DESKTOP)
    add_dependencies(install_test spillway)
endif()
