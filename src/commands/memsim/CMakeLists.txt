perwatt_command(memsim
  SOURCES gather_command.cpp gather_section.cpp trace_command.cpp trace_section.cpp
  USES perwatt_command_parts perwatt_memsim)
