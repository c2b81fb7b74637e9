perwatt_component(results
  SOURCES machine.cpp output_file.cpp result_json.cpp run_series.cpp setting.cpp
  USES perwatt_core nlohmann_json::nlohmann_json)
target_compile_definitions(perwatt_results PUBLIC PERWATT_VERSION="${PROJECT_VERSION}")
