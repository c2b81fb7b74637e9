perwatt_component(power_traces
  SOURCES assessment.cpp core_power.cpp power_columns.cpp power_layout.cpp power_trace.cpp rules.cpp
  USES perwatt_results)
# It sees every cell of a meter's file, which may have billions.
set_source_files_properties(power_trace.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

perwatt_command(green500
  SOURCES command.cpp section.cpp
  USES perwatt_cli perwatt_hpl_files perwatt_power_traces)
