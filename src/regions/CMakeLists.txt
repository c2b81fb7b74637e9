# Plain C with no dependency, so that any program can link it.
add_library(perwatt_markers OBJECT regions.c)
target_include_directories(perwatt_markers PUBLIC ${PROJECT_SOURCE_DIR}/src
                                                  ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(perwatt_markers PRIVATE _GNU_SOURCE)

add_library(perwatt_regions SHARED $<TARGET_OBJECTS:perwatt_markers>)
set_target_properties(perwatt_regions PROPERTIES VERSION ${PROJECT_VERSION}
                                                 SOVERSION ${PROJECT_VERSION_MAJOR})
add_library(perwatt_regions_static STATIC $<TARGET_OBJECTS:perwatt_markers>)
set_target_properties(perwatt_regions_static PROPERTIES
  OUTPUT_NAME perwatt_regions ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

foreach(library perwatt_regions perwatt_regions_static)
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${library} PRIVATE Threads::Threads)
endforeach()
