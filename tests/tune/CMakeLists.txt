foreach(name search records)
  kgen_test(tune_${name} ${name}.c lab.c)
  target_link_libraries(test_tune_${name} PRIVATE cache-test-support)
endforeach()

kgen_test(tune_candidates candidates.c lab.c)
target_link_libraries(test_tune_candidates PRIVATE cache-test-support)
add_dependencies(test_tune_candidates rig)
set_tests_properties(tune_candidates PROPERTIES LABELS heavy)
