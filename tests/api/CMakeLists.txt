foreach(subject dlpack growth queries threads)
  kgen_test(api_${subject} ${subject}.c)
  target_link_libraries(test_api_${subject} PRIVATE runtime-test-support)
endforeach()
