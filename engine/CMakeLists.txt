find_package(spdlog REQUIRED)

# What the engine's own parts, and their tests, may include. Clients get include/ alone.
add_library(spillway_engine_internals INTERFACE)
target_include_directories(spillway_engine_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} include)
target_link_libraries(spillway_engine_internals
    INTERFACE spillway_kernels spdlog::spdlog Threads::Threads)

# spillway_engine_part(<name> SOURCES <file>... [LIBRARIES <target>...])
function(spillway_engine_part name)
    cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;LIBRARIES")
    add_library(spillway_${name} STATIC ${part_SOURCES})
    target_link_libraries(spillway_${name} PUBLIC spillway_engine_internals ${part_LIBRARIES})
    set_target_properties(spillway_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endfunction()

add_subdirectory(log)
add_subdirectory(gguf)
add_subdirectory(text)
add_subdirectory(import)
add_subdirectory(device)
add_subdirectory(device/cuda)
add_subdirectory(stream)
add_subdirectory(model)
add_subdirectory(decode)
add_subdirectory(runtime)
add_subdirectory(tools)

add_library(spillway_engine INTERFACE)
target_include_directories(spillway_engine INTERFACE include)
target_link_libraries(spillway_engine
    INTERFACE $<LINK_ONLY:spillway_tools> $<LINK_ONLY:spillway_import>)
