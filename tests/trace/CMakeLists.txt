pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
link_libraries(runtime-test-support PkgConfig::CJSON)

add_executable(test_trace trace.c advice.c events.c)
foreach(driver cpu cuda hip xpu opencl)
  add_test(NAME runtime_trace_${driver} COMMAND test_trace ${driver})
  set_tests_properties(runtime_trace_${driver} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(runtime_trace_xpu runtime_trace_opencl PROPERTIES LABELS slow)
add_dependencies(runtime-tests test_trace)

kgen_test(trace_files files.c)
kgen_test(trace_products products.c)

if(NOT WIN32)
  kgen_test(trace_command command.c ../cli/shell.c)
  add_dependencies(test_trace_command kgen-cli)
  target_compile_definitions(test_trace_command PRIVATE
    _XOPEN_SOURCE=700 KGEN_COMMAND_DIR="$<TARGET_FILE_DIR:kgen-cli>")
endif()
