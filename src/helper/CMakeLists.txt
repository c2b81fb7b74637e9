add_executable(perwatt-helper caller.cpp main.cpp other_users.cpp permission.cpp server.cpp)
target_link_libraries(perwatt-helper PRIVATE perwatt_controls)
target_compile_options(perwatt-helper PRIVATE $<$<CONFIG:Release>:-O1>)
# It runs as root, so it links no library that it does not use, and its relocations are read-only.
target_link_options(perwatt-helper PRIVATE LINKER:--as-needed,-z,relro,-z,now)
