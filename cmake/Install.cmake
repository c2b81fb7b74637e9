# The old-style RPATH also serves the dependencies of the libraries that the archive bundles.
set(bundled ${CMAKE_INSTALL_LIBDIR}/perwatt)
set_target_properties(perwatt PROPERTIES INSTALL_RPATH "$ORIGIN/../${bundled}")
set_target_properties(perwatt_library PROPERTIES INSTALL_RPATH "$ORIGIN/perwatt")
foreach(target perwatt perwatt_library)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()

install(TARGETS perwatt RUNTIME_DEPENDENCY_SET dependencies)
install(TARGETS perwatt_library perwatt_regions perwatt_regions_static perwatt_regions_fortran
        EXPORT libraries INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT libraries NAMESPACE perwatt:: FILE perwatt-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/perwatt)
file(RELATIVE_PATH prefix_from_libdir /prefix/${CMAKE_INSTALL_LIBDIR} /prefix)
configure_file(cmake/perwatt-regions.pc.in perwatt-regions.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/perwatt-regions.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES bindings/fortran/perwatt.f90 DESTINATION ${CMAKE_INSTALL_DATADIR}/perwatt)
install(DIRECTORY bindings/python DESTINATION ${CMAKE_INSTALL_DATADIR}/perwatt
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY include/perwatt TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md TYPE DOC)

# What makes an installation relocatable. The C and C++ runtimes stay the node's own, since its
# GPU driver and BLAS were built against those.
install(RUNTIME_DEPENDENCY_SET dependencies
  DESTINATION ${bundled} COMPONENT archive EXCLUDE_FROM_ALL
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
install(PROGRAMS scripts/gpu-check DESTINATION scripts COMPONENT archive EXCLUDE_FROM_ALL)
