# perwatt_component(NAME [SELF_REGISTERING] SOURCES file... USES target...)
# Declares one folder of src/ as the target perwatt_NAME. Nothing refers to the files of a
# SELF_REGISTERING folder, so its users link all of them.
function(perwatt_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg SELF_REGISTERING "" "SOURCES;USES")
  set(archive perwatt_${name})
  if(arg_SELF_REGISTERING)
    set(archive perwatt_${name}_archive)
    add_library(perwatt_${name} INTERFACE)
    target_link_libraries(perwatt_${name} INTERFACE $<LINK_LIBRARY:WHOLE_ARCHIVE,${archive}>)
  endif()
  add_library(${archive} STATIC ${arg_SOURCES})
  target_include_directories(${archive} PUBLIC ${PROJECT_SOURCE_DIR}/src
                                               ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${archive} PUBLIC ${arg_USES})
endfunction()
