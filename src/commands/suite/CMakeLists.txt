perwatt_component(suite_rules SOURCES default_search.cpp findings.cpp steadiness.cpp USES perwatt_tune)
perwatt_command(suite
  SOURCES command.cpp joint_load.cpp node_runs.cpp nodes_section.cpp result.cpp roofline.cpp
          section.cpp subcommand.cpp sweep.cpp sweep_section.cpp
  USES perwatt_command_parts perwatt_harness perwatt_suite_rules)
