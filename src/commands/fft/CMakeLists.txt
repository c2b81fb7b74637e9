perwatt_command(fft
  SOURCES command.cpp section.cpp
  USES perwatt_command_parts perwatt_fft perwatt_harness)
