add_executable(example_regions regions.c)
target_link_libraries(example_regions PRIVATE perwatt_regions m)

add_executable(example_solve solve.cpp)
target_link_libraries(example_solve PRIVATE perwatt_library)
