perwatt_component(controls SELF_REGISTERING
  SOURCES control_session.cpp cpu_clock.cpp cpufreq_policy.cpp journal.cpp recovery.cpp watchdog.cpp
  USES perwatt_results)
