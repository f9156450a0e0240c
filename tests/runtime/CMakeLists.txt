add_library(runtime-test-support STATIC support.c sample.c)
target_link_libraries(runtime-test-support PUBLIC kgen-internal PkgConfig::CMOCKA)
add_dependencies(runtime-test-support kgen-llvm)
link_libraries(runtime-test-support)

kgen_test(runtime_bundle bundle.c)
kgen_test(runtime_cpu cpu.c)
target_link_options(test_runtime_cpu PRIVATE LINKER:--wrap=memfd_create)

kgen_test(runtime_devices devices.c)
set_tests_properties(runtime_devices PROPERTIES SKIP_RETURN_CODE 77)

add_executable(test_conformance conformance.c conformance_failures.c conformance_launch.c
  conformance_memory.c conformance_threads.c)
target_link_options(test_conformance PRIVATE LINKER:--wrap=kg_malloc,--wrap=kg_calloc)
foreach(driver cpu cuda hip xpu opencl)
  add_test(NAME runtime_conformance_${driver} COMMAND test_conformance ${driver})
  set_tests_properties(runtime_conformance_${driver} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# All that ThreadSanitizer's pass needs.
add_custom_target(runtime-tests)
add_dependencies(runtime-tests test_runtime_bundle test_runtime_cpu test_runtime_devices
  test_conformance test_llvm_worker kgen kgen-runtime rig)
if(NOT WIN32)
  add_dependencies(runtime-tests test_api_threads)
endif()

if(KGEN_CUDA_INCLUDE)
  kgen_test(runtime_cuda cuda.c vendor_header.c)
  target_link_libraries(test_runtime_cuda PRIVATE rig-cuda)
  add_dependencies(runtime-tests test_runtime_cuda)
endif()
if(KGEN_HIP_INCLUDE)
  add_library(hip-header-check OBJECT vendor_header.c)
  target_include_directories(hip-header-check SYSTEM PRIVATE ${KGEN_HIP_INCLUDE})
  target_compile_definitions(hip-header-check PRIVATE CHECK_HIP __HIP_PLATFORM_AMD__)
endif()

add_test(NAME runtime_libraries COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/libraries.sh
  $<TARGET_FILE:kgen> $<TARGET_FILE:kgen-runtime> ${PROJECT_SOURCE_DIR}/include/kgen
  "${KGEN_SANITIZE}")
