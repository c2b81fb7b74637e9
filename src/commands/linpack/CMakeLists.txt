perwatt_command(linpack
  SOURCES command.cpp hpl_output.cpp options.cpp section.cpp
  USES perwatt_command_parts perwatt_harness perwatt_hpl_files perwatt_linpack)
