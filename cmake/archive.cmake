# The archive that scripts/package makes: an installation, the tests that run on a device, and the
# libraries that a machine with only a GPU driver lacks. A plain `cmake --install` leaves these out.
set(archive_only COMPONENT archive EXCLUDE_FROM_ALL)

get_property(device_tests GLOBAL PROPERTY KGEN_DEVICE_TESTS)
set_target_properties(${device_tests} test_conformance PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS ${device_tests} test_conformance DESTINATION libexec ${archive_only})
install(PROGRAMS scripts/kgen-verify DESTINATION bin ${archive_only})
install(DIRECTORY benchmarks/workloads benchmarks/gpu_workloads DESTINATION share/kgen/benchmarks
  ${archive_only})
foreach(script compare gpu_workloads ours peers report suite variants workloads)
  install(FILES benchmarks/${script}.py DESTINATION share/kgen/benchmarks ${archive_only})
endforeach()
install(DIRECTORY tests DESTINATION share/kgen ${archive_only}
  FILES_MATCHING PATTERN *.kir PATTERN *.mlir PATTERN rig EXCLUDE)

foreach(library cjson.so.1 cmocka.so.0 mpfr.so.6 gmp.so.10)
  find_file(KGEN_BUNDLED_${library} lib${library}
    PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH)
  file(REAL_PATH ${KGEN_BUNDLED_${library}} file)
  install(FILES ${file} DESTINATION lib RENAME lib${library} ${archive_only})
endforeach()

# The terms of all that is compiled in or carried along, as Debian states them.
foreach(package llvm-22-dev liblld-22-dev spirv-tools zlib1g libzstd1 libstdc++6 libxxhash-dev
    libdlpack-dev opencl-c-headers libze-dev libcjson1 libcmocka0 libc6 libmpfr6 libgmp10)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION share/kgen/licenses
    RENAME ${package} OPTIONAL ${archive_only})
endforeach()

add_custom_target(archive-contents)
add_dependencies(archive-contents kgen-command kgen-runtime test_conformance ${device_tests})
