perwatt_command(compare SOURCES command.cpp comparison.cpp section.cpp USES perwatt_cli)
