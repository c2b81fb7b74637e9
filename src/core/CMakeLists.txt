perwatt_component(core
  SOURCES cpu_set.cpp file.cpp host.cpp memory.cpp parse.cpp shared_library.cpp statistics.cpp
          text.cpp
  USES fmt::fmt FastFloat::fast_float Boost::headers Threads::Threads ${CMAKE_DL_LIBS})
