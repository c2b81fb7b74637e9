perwatt_component(results
  SOURCES metric.cpp
          comparison.cpp machine.cpp measurement_json.cpp node_merge.cpp part_folder.cpp result_json.cpp
          run_series.cpp setting.cpp stored.cpp workload_json.cpp
          core_power.cpp green500.cpp green500_rules.cpp hpl_dat.cpp hpl_log.cpp power_columns.cpp
          memsim_json.cpp memsim_study.cpp power_layout.cpp power_trace.cpp suite_json.cpp thinning.cpp
  USES perwatt_job nlohmann_json::nlohmann_json)
target_compile_definitions(perwatt_results PUBLIC PERWATT_VERSION="${PROJECT_VERSION}")
# It sees every cell of a meter's file, which may have billions.
set_source_files_properties(power_trace.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
