# What runs on Windows: this folder's tests, and those of the others that need nothing of POSIX.
if(NOT WIN32)
  # Only so that the lint knows how they are compiled.
  add_library(forwarders OBJECT EXCLUDE_FROM_ALL forwarder/lld.c forwarder/llvm.c)
  get_directory_property(llvm_headers DIRECTORY ../../codegen/llvm/worker DEFINITION llvm_headers)
  target_include_directories(forwarders SYSTEM PRIVATE ${llvm_headers})
  return()
endif()
add_custom_target(windows-tests ALL)
if(CMAKE_CROSSCOMPILING)
  set(runner ${CMAKE_CURRENT_SOURCE_DIR}/run.sh)
endif()

# borrow(NAME ARGUMENT...) runs another folder's test_NAME here.
function(borrow name)
  add_dependencies(windows-tests test_${name})
  add_test(NAME ${name} COMMAND ${runner} $<TARGET_FILE:test_${name}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "KGEN_TEST_DEVICE=cpu;KGEN_RANDOM_COUNT=40")
endfunction()

foreach(name expr ir_builder ir_errors ir_limits ir_meaning ir_text reference_bounds reference_ops
    targets tir_builder runtime_bundle conformance programs_results programs_workloads random sources
    cache_entries cache_faults cache_key cache_processes cache_programs control_hazards control_steps)
  borrow(${name})
endforeach()
borrow(cycles cpu 500)
foreach(name trace trace_files trace_products)
  borrow(${name})
endforeach()

foreach(subject kernels system)
  kgen_test(windows_${subject} ${subject}_windows.c)
  target_link_libraries(test_windows_${subject} PRIVATE runtime-test-support)
  kgen_wide_main(test_windows_${subject})
endforeach()

if(CMAKE_CROSSCOMPILING)
  add_test(NAME sources_command COMMAND ${PROJECT_SOURCE_DIR}/tests/sources/command.sh
    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:kgen-cli>)
  add_test(NAME windows_command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command.sh
    $<TARGET_FILE_DIR:kgen-cli>)
endif()
