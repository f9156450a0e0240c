find_package(Python3 3.11 QUIET)
# The examples are built without a sanitizer, and one of them names a CUDA device.
if(Python3_FOUND AND KGEN_INSTALL AND KGEN_CUDA_INCLUDE AND NOT KGEN_SANITIZE)
  add_test(NAME manual COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_manual.py
    ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
  set_tests_properties(manual PROPERTIES LABELS heavy)
endif()
