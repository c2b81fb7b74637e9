perwatt_command(report SOURCES command.cpp USES perwatt_cli)
