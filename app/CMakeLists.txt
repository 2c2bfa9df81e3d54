add_library(spillway_reasoning STATIC reasoning.cpp)
target_include_directories(spillway_reasoning PUBLIC .)

add_subdirectory(server)
add_subdirectory(cli)
if(SPILLWAY_DESKTOP)
    add_subdirectory(store)
    add_subdirectory(desktop)
endif()
