perwatt_component(harness SOURCES harness.cpp USES perwatt_measure)
