perwatt_command(restore SOURCES command.cpp USES perwatt_cli)
