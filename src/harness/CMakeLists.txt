# The unit tests link the loop alone, without the command line and the reports.
perwatt_component(workload_loop SOURCES cluster.cpp workload.cpp USES perwatt_backends perwatt_measure)
perwatt_component(harness SOURCES benchmark.cpp workload_options.cpp USES perwatt_cli perwatt_workload_loop)
