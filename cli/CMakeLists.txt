find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX ${KGEN_OTHER_SYSTEM})
add_executable(kgen-cli ${sources} ../base/suggest.c)
add_executable(kgen::command ALIAS kgen-cli)
target_link_libraries(kgen-cli PRIVATE kgen PkgConfig::CJSON $<$<NOT:$<BOOL:${WIN32}>>:m>)
target_compile_definitions(kgen-cli PRIVATE KGEN_VERSION="${PROJECT_VERSION}")
set_target_properties(kgen-cli PROPERTIES
  OUTPUT_NAME kgen
  EXPORT_NAME command
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../lib")
set_source_files_properties(platform_posix.c PROPERTIES COMPILE_DEFINITIONS "_XOPEN_SOURCE=700")
if(WIN32)
  target_sources(kgen-cli PRIVATE ../base/entry_windows.c)
  kgen_wide_main(kgen-cli)
endif()

# The man page is made from the command's own help.
if(NOT WIN32 AND NOT CMAKE_CROSSCOMPILING)
  set(manual ${PROJECT_BINARY_DIR}/kgen.1)
  set_property(TARGET kgen-cli APPEND PROPERTY LINK_DEPENDS
    ${CMAKE_CURRENT_SOURCE_DIR}/kgen.1.in ${PROJECT_SOURCE_DIR}/cmake/write-manual.cmake)
  add_custom_command(TARGET kgen-cli POST_BUILD BYPRODUCTS ${manual}
    COMMAND ${CMAKE_COMMAND} -Dkgen=$<TARGET_FILE:kgen-cli> -Dversion=${PROJECT_VERSION}
      -Dtemplate=${CMAKE_CURRENT_SOURCE_DIR}/kgen.1.in -Doutput=${manual}
      -P ${PROJECT_SOURCE_DIR}/cmake/write-manual.cmake VERBATIM)
endif()
