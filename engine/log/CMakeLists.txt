spillway_engine_part(log SOURCES log.cpp)
