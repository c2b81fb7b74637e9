# Makes the build refuse an #include that crosses the layers of src/. A folder, which is one with a
# CMakeLists.txt, may include the folders that its targets link, directly or not, unless they come
# later in the top CMakeLists.txt. Include this file after the last of them has been added.

# The workloads are libraries that others link, so they stay free of the metering.
set(layers_of_workloads core regions backends workloads)

# Sets `result` to `directory` and all that were added from it, in the order of the build.
function(perwatt_directories result directory)
  set(all ${directory})
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    perwatt_directories(below ${child})
    list(APPEND all ${below})
  endforeach()
  set(${result} ${all} PARENT_SCOPE)
endfunction()

# Sets `result` to the directories of all targets that those of `directory` link.
function(perwatt_linked_directories result directory)
  get_directory_property(pending DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  set(seen "")
  set(linked ${directory})
  while(pending)
    list(POP_FRONT pending target)
    if(TARGET ${target} AND NOT target IN_LIST seen)
      list(APPEND seen ${target})
      get_property(home TARGET ${target} PROPERTY SOURCE_DIR)
      list(APPEND linked ${home})
      get_property(own TARGET ${target} PROPERTY LINK_LIBRARIES)
      get_property(passed_on TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
      # This also finds the names within generator expressions.
      string(REGEX MATCHALL "perwatt[a-z0-9_:]*" names "${own};${passed_on}")
      list(APPEND pending ${names})
    endif()
  endwhile()
  set(${result} ${linked} PARENT_SCOPE)
endfunction()

# Writes, for CheckLayers.cmake, the folders of src/ and what each may include.
function(perwatt_write_layers file)
  set(src ${PROJECT_SOURCE_DIR}/src)
  perwatt_directories(directories ${PROJECT_SOURCE_DIR})
  set(folders "")
  foreach(directory IN LISTS directories)
    cmake_path(IS_PREFIX src ${directory} is_in_src)
    if(is_in_src)
      file(RELATIVE_PATH folder ${src} ${directory})
      list(APPEND folders ${folder})
    endif()
  endforeach()

  set(table "set(folders ${folders})\n")
  set(layers_so_far "")
  foreach(folder IN LISTS folders)
    string(REGEX MATCH "^[^/]+" layer ${folder})
    list(APPEND layers_so_far ${layer})
    set(layers ${layers_so_far})
    if(DEFINED layers_of_${layer})
      set(layers ${layers_of_${layer}})
    endif()
    perwatt_linked_directories(linked ${src}/${folder})
    set(allowed "")
    foreach(other IN LISTS folders)
      string(REGEX MATCH "^[^/]+" other_layer ${other})
      if("${src}/${other}" IN_LIST linked AND other_layer IN_LIST layers)
        list(APPEND allowed ${other})
      endif()
    endforeach()
    string(APPEND table "set(allowed_in_${folder} ${allowed})\n")
  endforeach()
  file(WRITE ${file} "${table}")
endfunction()

perwatt_write_layers(${PROJECT_BINARY_DIR}/layers.cmake)
add_custom_target(perwatt_layers ALL
  COMMAND ${CMAKE_COMMAND} -Dsrc=${PROJECT_SOURCE_DIR}/src -Dtable=${PROJECT_BINARY_DIR}/layers.cmake
          -P ${CMAKE_CURRENT_LIST_DIR}/CheckLayers.cmake
  COMMENT "Checking the layers of src/"
  VERBATIM)
