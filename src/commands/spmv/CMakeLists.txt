perwatt_command(spmv
  SOURCES command.cpp product.cpp section.cpp
  USES perwatt_command_parts perwatt_harness perwatt_spmv_files)
