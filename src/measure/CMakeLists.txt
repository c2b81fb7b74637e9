perwatt_component(measure
  SOURCES checkpointer.cpp child.cpp clock_request.cpp conclusions.cpp energy_track.cpp gauge_track.cpp
          launched_runner.cpp launcher_watch.cpp local_runner.cpp meter.cpp node_group.cpp parameters.cpp
          placeholders.cpp profile.cpp recorder.cpp region_channel.cpp repeatable_input.cpp signals.cpp
          orphans.cpp signal_witness.cpp
          clock_switcher.cpp peak_track.cpp region_track.cpp
          cross_check.cpp sensor_account.cpp
          metric_runner.cpp metric_scanner.cpp output_tap.cpp
  USES perwatt_backends perwatt_controls perwatt_sensors)
target_compile_definitions(perwatt_measure PRIVATE PERWATT_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
target_link_libraries(perwatt_measure PRIVATE perwatt_regions_channel re2::re2)
