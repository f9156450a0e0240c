# What `cmake --install` puts under a prefix, which may be moved afterwards: every path in it is
# relative.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
  OUTPUT_VARIABLE lib)
if(NOT IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  set(lib ${CMAKE_INSTALL_LIBDIR})
endif()

set(libraries kgen-runtime)
if(KGEN_COMPILER)
  list(APPEND libraries kgen)
  # The library looks in ../libexec and ../../libexec, and on Windows beside itself.
  install(TARGETS kgen-llvm DESTINATION $<IF:$<BOOL:${WIN32}>,bin,libexec>)
endif()
install(TARGETS ${libraries} EXPORT kgen
  RUNTIME DESTINATION bin LIBRARY DESTINATION ${lib} ARCHIVE DESTINATION ${lib}
  INCLUDES DESTINATION include)
install(DIRECTORY include/kgen DESTINATION include)
install(DIRECTORY docs examples DESTINATION share/kgen)
install(FILES LICENSE README.md DESTINATION share/kgen)

if(KGEN_COMMAND)
  if(NOT lib STREQUAL "lib")
    set_property(TARGET kgen-cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../${lib}")
  endif()
  install(TARGETS kgen-cli EXPORT kgen DESTINATION bin)
  install(FILES ${PROJECT_BINARY_DIR}/kgen.1 DESTINATION share/man/man1 OPTIONAL)
endif()

# For find_package(kgen).
set(generated ${PROJECT_BINARY_DIR}/generated)
install(EXPORT kgen NAMESPACE kgen:: FILE kgen-targets.cmake DESTINATION ${lib}/cmake/kgen)
write_basic_package_version_file(${generated}/kgen-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES cmake/kgen-config.cmake cmake/embed.cmake ${generated}/kgen-config-version.cmake
  DESTINATION ${lib}/cmake/kgen)

# For pkg-config.
set(about_kgen "Compiles tensor programs into fused GPU and CPU kernels, and runs them")
set(about_kgen-runtime "Runs tensor programs that kgen has compiled")
file(RELATIVE_PATH to_prefix /${lib}/pkgconfig /)
string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})
foreach(library ${libraries})
  set(about ${about_${library}})
  configure_file(cmake/library.pc.in ${generated}/${library}.pc @ONLY)
  install(FILES ${generated}/${library}.pc DESTINATION ${lib}/pkgconfig)
endforeach()
