perwatt_command(merge SOURCES command.cpp USES perwatt_cli)
