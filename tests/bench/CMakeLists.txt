kgen_test(bench_timing timing.c)
target_link_libraries(test_bench_timing PRIVATE runtime-test-support)

foreach(suite Reports Mistakes Comparisons Drivers)
  string(TOLOWER ${suite} name)
  add_test(NAME bench_${name}
    COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/outputs.py ${suite})
  set_tests_properties(bench_${name} PROPERTIES ENVIRONMENT KGEN_BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(bench_drivers PROPERTIES LABELS "heavy;slow")
