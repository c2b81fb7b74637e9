perwatt_component(job
  SOURCES allocation.cpp controller.cpp hostlist.cpp launch_options.cpp message_socket.cpp 
          node_share.cpp placement.cpp rank.cpp
  USES perwatt_core nlohmann_json::nlohmann_json)
