# perwatt_command(NAME SOURCES file... USES target...)
# Declares a command's folder, and links it into the program.
function(perwatt_command name)
  perwatt_component(${name}_command SELF_REGISTERING ${ARGN})
  target_link_libraries(perwatt PRIVATE perwatt_${name}_command)
endfunction()

# What several commands share comes first: options and parts of sections, and HPL's files.
foreach(folder shared hpl
               compare doctor fft green500 linpack measure memsim merge nbody report restore set spmv
               suite tune)
  add_subdirectory(${folder})
endforeach()
