file(GLOB usage usage_*.c)
list(FILTER usage EXCLUDE REGEX ${KGEN_OTHER_SYSTEM})
add_executable(test_cycles cycles.c ${usage})
target_link_libraries(test_cycles PRIVATE runtime-test-support)
target_link_options(test_cycles PRIVATE
  LINKER:--wrap=kg_malloc,--wrap=kg_calloc,--wrap=kg_realloc,--wrap=kg_free)

# Intel's OpenCL runtime, which is also under the Level Zero stand-in, takes milliseconds a load.
foreach(run cpu:10000 cuda:10000 hip:10000 opencl:200 xpu:200)
  string(REPLACE ":" ";" arguments ${run})
  list(GET arguments 0 driver)
  add_test(NAME cycles_${driver} COMMAND test_cycles ${arguments})
  set_tests_properties(cycles_${driver} PROPERTIES SKIP_RETURN_CODE 77 LABELS slow)
endforeach()

add_test(NAME cycles_noexec COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/noexec.sh $<TARGET_FILE:kgen-cli>
  $<TARGET_FILE:test_cycles> ${PROJECT_SOURCE_DIR}/examples/softmax.kir)
set_tests_properties(cycles_noexec PROPERTIES SKIP_RETURN_CODE 77 LABELS slow)

add_executable(test_exhaustion exhaustion.c jobs.c ${usage})
target_link_libraries(test_exhaustion PRIVATE runtime-test-support)
foreach(name malloc calloc realloc free pages_map pages_unmap alloc copy array_grow append)
  target_link_options(test_exhaustion PRIVATE LINKER:--wrap=kg_${name})
endforeach()
add_test(NAME exhaustion COMMAND test_exhaustion)
