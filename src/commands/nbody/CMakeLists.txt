perwatt_command(nbody
  SOURCES bench_command.cpp initial_state.cpp options.cpp run_command.cpp section.cpp
          snapshot_folder.cpp
  USES perwatt_command_parts perwatt_harness perwatt_nbody)
