perwatt_component(hpl_files SOURCES hpl_dat.cpp hpl_log.cpp USES perwatt_core)
