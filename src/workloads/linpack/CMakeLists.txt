perwatt_component(linpack
  SOURCES factorization.cpp hpl_system.cpp residual.cpp schedule.cpp sizing.cpp solver.cpp
          cpu/back_substitution.cpp cpu/block_matrix.cpp cpu/blocking.cpp cpu/cpu_kernels.cpp
          cpu/panel.cpp cpu/row_moves.cpp cpu/simd_kernels.cpp cpu/site_blas.cpp
  USES perwatt_backends perwatt_regions_static)

add_library(perwatt_library SHARED solve.cpp caller_system.cpp)
target_link_libraries(perwatt_library PRIVATE perwatt_linpack)
target_include_directories(perwatt_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(perwatt_library PUBLIC cxx_std_20)
add_library(perwatt::linpack ALIAS perwatt_library)
target_link_options(perwatt_library PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(perwatt_library PROPERTIES
  EXPORT_NAME linpack OUTPUT_NAME perwatt
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
