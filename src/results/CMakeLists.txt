perwatt_component(results
  SOURCES document.cpp json.cpp machine.cpp metric.cpp node_merge.cpp part_folder.cpp run_series.cpp
          setting.cpp thinning.cpp
  USES perwatt_job nlohmann_json::nlohmann_json)
target_compile_definitions(perwatt_results PUBLIC PERWATT_VERSION="${PROJECT_VERSION}")
