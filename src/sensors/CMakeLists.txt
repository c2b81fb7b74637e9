perwatt_component(sensors SELF_REGISTERING
  SOURCES amd_gpus.cpp amdgpu.cpp battery.cpp containment.cpp cpu_gauges.cpp cray.cpp
          drm_device.cpp gpu_relay.cpp hsmp.cpp hsmp_chips.cpp hwmon.cpp intel_gpu.cpp
          meter_command.cpp msr_device.cpp nvml.cpp nvml_library.cpp powercap_zones.cpp rapl_msr.cpp
          rapl_papi.cpp rapl_perf.cpp rapl_powercap.cpp relayed_gpus.cpp rocm_devices.cpp sensor.cpp
          sensor_set.cpp watts_line.cpp
  USES perwatt_job)
