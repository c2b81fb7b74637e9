perwatt_component(controls SELF_REGISTERING
  SOURCES amd_gpu_clocks.cpp amd_gpu_files.cpp amd_gpu_knobs.cpp amd_gpu_tables.cpp cgroups.cpp
          control.cpp control_session.cpp cpu_boost.cpp cpu_cap.cpp cpu_clock.cpp cpufreq_policy.cpp
          cpufreq_requests.cpp gpu_knobs.cpp helper_client.cpp helper_messages.cpp hwmon_cap.cpp
          journal.cpp knob.cpp lease.cpp limit_files.cpp node_lock.cpp nvidia_gpu.cpp
          nvidia_knobs.cpp nvidia_locks.cpp rapl_register.cpp recovery.cpp site_commands.cpp
          site_file.cpp uncore_clock.cpp units.cpp watchdog.cpp
  USES perwatt_results perwatt_sensors)

# toml++ is compiled in, so that the helper, which runs as root, loads one library fewer.
find_path(tomlplusplus_INCLUDE_DIR toml++/toml.h REQUIRED)
target_include_directories(perwatt_controls_archive SYSTEM PRIVATE ${tomlplusplus_INCLUDE_DIR})
set_source_files_properties(site_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                     COMPILE_DEFINITIONS TOML_ENABLE_FORMATTERS=0)
