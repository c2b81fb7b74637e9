perwatt_component(cli
  SOURCES arguments.cpp manual.cpp node_options.cpp output.cpp result_file.cpp
  USES perwatt_measure perwatt_report)
target_link_libraries(perwatt_cli PRIVATE CLI11::CLI11)
set_source_files_properties(arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Each folder of src/commands adds itself to the program.
add_executable(perwatt main.cpp)
target_link_libraries(perwatt PRIVATE perwatt_cli)
target_compile_options(perwatt PRIVATE $<$<CONFIG:Release>:-O1>)
# The commands share their headers, so a unity build compiles many of them together.
set_target_properties(perwatt PROPERTIES UNITY_BUILD_BATCH_SIZE 26)
