find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX ${KGEN_OTHER_SYSTEM})
add_executable(kgen-cli ${sources} ../base/suggest.c)
target_link_libraries(kgen-cli PRIVATE kgen PkgConfig::CJSON $<$<NOT:$<BOOL:${WIN32}>>:m>)
target_compile_definitions(kgen-cli PRIVATE KGEN_VERSION="${PROJECT_VERSION}")
set_target_properties(kgen-cli PROPERTIES
  OUTPUT_NAME kgen
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../lib")
set_source_files_properties(platform_posix.c PROPERTIES COMPILE_DEFINITIONS "_XOPEN_SOURCE=700")
if(WIN32)
  target_sources(kgen-cli PRIVATE ../base/entry_windows.c)
  kgen_wide_main(kgen-cli)
endif()
