perwatt_component(job
  SOURCES allocation.cpp controller.cpp hostlist.cpp node_share.cpp rank.cpp reach.cpp
  USES perwatt_core)
