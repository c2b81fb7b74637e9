perwatt_component(memsim HOT
  SOURCES activity.cpp channel.cpp command_log.cpp device_file.cpp dialects.cpp engine.cpp folded_matrix.cpp
          gather.cpp interleaved_memory.cpp presets.cpp queues.cpp scatter.cpp
          ini_file.cpp study.cpp study_result.cpp sweep.cpp timing_state.cpp trace.cpp trace_reader.cpp
  USES perwatt_results perwatt_spmv_files)
