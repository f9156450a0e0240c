set(support examples.c ../programs/harness.c ../programs/values.c)
kgen_test(matrix_agree agree.c ${support})
set_tests_properties(matrix_agree PROPERTIES LABELS heavy)
# What is quick enough for every run.
add_test(NAME matrix_agree_cuda COMMAND test_matrix_agree 0)
set_tests_properties(matrix_agree_cuda PROPERTIES LABELS slow ENVIRONMENT KGEN_TEST_DEVICE=cuda)

if(KGEN_CUDA_INCLUDE AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  kgen_test(matrix_banks banks.c ${support})
  target_link_libraries(test_matrix_banks PRIVATE rig-cuda)
endif()

kgen_test(matrix_masked masked.c ${support})
set_tests_properties(matrix_masked PROPERTIES LABELS heavy)

kgen_test(matrix_cpu cpu.c ${support})
add_test(NAME matrix_cpu_refused COMMAND test_matrix_cpu refused)

kgen_test(matrix_plans plans.c ${support})

add_test(NAME matrix_machine_code COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/machine_code.sh
  $<TARGET_FILE:kgen-cli> ${PROJECT_SOURCE_DIR}/benchmarks/workloads)
set_tests_properties(matrix_machine_code PROPERTIES LABELS heavy)

# The rig's Level Zero device emulates DPAS. Its compiler is slow at that, so the examples are few.
foreach(part pvc dg2)
  add_test(NAME matrix_agree_${part} COMMAND test_matrix_agree 0 bf16 int8 "bf16 attention")
  set_tests_properties(matrix_agree_${part} PROPERTIES LABELS heavy
    ENVIRONMENT "KGEN_TEST_DEVICE=xpu;KGEN_RIG_XPU_ARCHITECTURE=${part}")
endforeach()
