perwatt_component(sensors SELF_REGISTERING
  SOURCES containment.cpp nvml.cpp nvml_library.cpp rapl_powercap.cpp sensor_set.cpp
  USES perwatt_core)
