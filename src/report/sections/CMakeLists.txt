perwatt_component(sections SELF_REGISTERING
  SOURCES compare.cpp fft.cpp green500.cpp linpack.cpp measure.cpp measurements.cpp memsim_gather.cpp
          memsim_trace.cpp nbody.cpp node_state.cpp roofline.cpp spmv.cpp suite.cpp suite_nodes.cpp
          suite_sweep.cpp sweep.cpp sweep_map.cpp tune.cpp workload.cpp
  USES perwatt_html)
