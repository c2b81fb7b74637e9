perwatt_component(backends SELF_REGISTERING
  SOURCES backend.cpp cpu/cpu_backend.cpp cpu/fma_peak.cpp cpu/huge_buffer.cpp cpu/team.cpp
          cpu/topology.cpp
  USES perwatt_core hwy::hwy hwloc::hwloc)
