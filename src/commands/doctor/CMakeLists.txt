perwatt_command(doctor SOURCES command.cpp section.cpp USES perwatt_cli)
