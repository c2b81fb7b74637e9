perwatt_component(measure
  SOURCES child.cpp energy_track.cpp meter.cpp parameters.cpp recorder.cpp region_channel.cpp
          repeatable_input.cpp runner.cpp signals.cpp
  USES perwatt_backends perwatt_controls perwatt_sensors)
