# Only so that the lint knows how they are compiled.
file(GLOB outside CONFIGURE_DEPENDS ../../examples/*.c ../../examples/calculator/*.c
  ../compatibility/*/program.c)
add_library(outside-programs OBJECT EXCLUDE_FROM_ALL ${outside})

# Programs that are built without a sanitizer cannot load a library that has one.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR KGEN_SANITIZE OR NOT KGEN_INSTALL)
  return()
endif()
set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME install_examples
  COMMAND ${here}/installed.sh ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR} ${PROJECT_VERSION})
add_test(NAME install_emitted COMMAND ${here}/emitted.sh $<TARGET_FILE:kgen-cli>
  ${PROJECT_SOURCE_DIR}/include $<TARGET_FILE:kgen-runtime>)
add_test(NAME install_subproject
  COMMAND ${here}/subproject.sh ${PROJECT_SOURCE_DIR} $<TARGET_FILE:kgen-cli>)
set_tests_properties(install_subproject PROPERTIES LABELS heavy)

find_package(Python3 3.11 QUIET)
if(Python3_FOUND AND KGEN_CUDA_INCLUDE)
  add_test(NAME install_manifest COMMAND Python3::Interpreter -B ${here}/test_manifest.py
    $<TARGET_FILE:kgen-cli> $<TARGET_FILE:rig-cuda>)
endif()
