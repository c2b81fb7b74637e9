perwatt_command(set SOURCES command.cpp USES perwatt_command_parts)
