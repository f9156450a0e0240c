# Programs that are built without a sanitizer cannot load a library that has one.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR KGEN_SANITIZE)
  return()
endif()
set(headers ${PROJECT_SOURCE_DIR}/include)
add_test(NAME compatibility_fixtures COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fixtures.sh
  $<TARGET_FILE:kgen-cli> ${headers} $<TARGET_FILE:kgen>)
add_test(NAME compatibility_interface COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/interface.py
  clang-22 ${headers} $<TARGET_FILE:kgen> $<TARGET_FILE:kgen-runtime>)
