pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
set(readers elements json messages npy output platform_posix safetensors temporaries tensor_file
  text)
list(TRANSFORM readers REPLACE ".+" "${PROJECT_SOURCE_DIR}/cli/\\0.c")
set_source_files_properties(${PROJECT_SOURCE_DIR}/cli/platform_posix.c PROPERTIES
  COMPILE_DEFINITIONS _XOPEN_SOURCE=700)
add_library(fuzz-targets OBJECT bundle.c cache.c compile.c files.c mutate.c results.c
  settings.c targets.c tensors.c text.c ${readers})
target_link_libraries(fuzz-targets PUBLIC kgen-internal PkgConfig::CJSON)
target_compile_definitions(fuzz-targets PRIVATE KGEN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

kgen_test(fuzz replay.c)
target_link_libraries(test_fuzz PRIVATE fuzz-targets)
add_dependencies(test_fuzz kgen-llvm)
set_tests_properties(fuzz PROPERTIES ENVIRONMENT KGEN_PTXAS=none)

# Only the build of scripts/fuzz has libFuzzer to link it with.
add_library(fuzz-entry OBJECT libfuzzer.c)
if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
  add_executable(kgen-fuzz)
  target_link_libraries(kgen-fuzz PRIVATE fuzz-entry fuzz-targets)
  target_link_options(kgen-fuzz PRIVATE -fsanitize=fuzzer)
  # Coverage of the mutator would only slow it.
  set_source_files_properties(mutate.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
endif()
