perwatt_component(controls SELF_REGISTERING
  SOURCES amd_gpu_knobs.cpp amd_gpu_tables.cpp control.cpp control_session.cpp cpu_boost.cpp
          cpu_cap.cpp cpu_clock.cpp cpufreq_policy.cpp hwmon_cap.cpp journal.cpp knob.cpp lease.cpp
          limit_files.cpp node_lock.cpp nvidia_knobs.cpp recovery.cpp site_commands.cpp
          uncore_clock.cpp units.cpp
  USES perwatt_results perwatt_sensors)
