perwatt_component(core HOT
  SOURCES cpu_set.cpp csv.cpp file.cpp file_guard.cpp host.cpp input_file.cpp job.cpp line_reader.cpp memory.cpp
          output_file.cpp packages.cpp parse.cpp process.cpp shared_library.cpp statistics.cpp
          suggestion.cpp table_reader.cpp text.cpp timestamp.cpp user.cpp
          environment.cpp process_tree.cpp
  USES fmt::fmt FastFloat::fast_float Boost::headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(perwatt_core PRIVATE date::date-tz ZLIB::ZLIB)
# False alarms from the date library's parser, once it is inlined.
set_source_files_properties(timestamp.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
