# The stand-in drivers, each built when its vendor's header is present, and their own tests.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

add_compile_definitions(_POSIX_C_SOURCE=200809L)
add_custom_target(rig)

file(GLOB core CONFIGURE_DEPENDS core/*.c)
add_library(rig-core OBJECT ${core})
# A private copy, so that the rig's messages never replace those of the library above it.
add_library(rig-base STATIC $<TARGET_OBJECTS:kgen-base-objects>)

function(rig_driver folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(rig-${folder} SHARED ${sources})
  set_target_properties(rig-${folder} PROPERTIES OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/rig)
  target_link_libraries(rig-${folder} PRIVATE rig-core rig-base ${KGEN_SYSTEM_LIBRARIES})
  target_link_options(rig-${folder} PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic,-z,nodelete)
  add_dependencies(rig rig-${folder})
endfunction()

if(KGEN_CUDA_INCLUDE)
  file(GLOB_RECURSE interpreter CONFIGURE_DEPENDS ptx/*.c)
  add_library(rig-ptx OBJECT ${interpreter})
  # The loops over lanes are worth vectorising, and some run under directed rounding.
  target_compile_options(rig-ptx PRIVATE -O3 -frounding-math -fno-math-errno -fno-trapping-math)
  include(CheckCSourceRuns)
  check_c_source_runs("int main(void) {
    return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\")); }" KGEN_HOST_HAS_AVX2)
  if(KGEN_HOST_HAS_AVX2)
    target_compile_options(rig-ptx PRIVATE -march=x86-64-v3)
  endif()

  rig_driver(cuda cuda)
  set_target_properties(rig-cuda PROPERTIES SOVERSION 1)
  target_include_directories(rig-cuda SYSTEM PUBLIC ${KGEN_CUDA_INCLUDE})
  target_link_libraries(rig-cuda PRIVATE rig-ptx)

  foreach(name cuda ptx hopper)
    kgen_test(rig_${name} tests/test_${name}.c tests/cuda_support.c)
    target_link_libraries(test_rig_${name} PRIVATE rig-cuda)
  endforeach()

  # Python cannot load a library that was built with a sanitizer.
  find_package(Python3 3.11 QUIET)
  if(Python3_FOUND AND NOT KGEN_SANITIZE)
    foreach(name nvcc triton)
      add_test(NAME rig_${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/tests/test_${name}.py)
      set_tests_properties(rig_${name} PROPERTIES SKIP_RETURN_CODE 77
        ENVIRONMENT "KGEN_RIG_LIBCUDA=$<TARGET_FILE:rig-cuda>;KGEN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kgen")
    endforeach()
    add_test(NAME rig_counts COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/counts.sh
      ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/benchmarks)
    set_tests_properties(rig_counts PROPERTIES SKIP_RETURN_CODE 77)
    set_tests_properties(rig_triton rig_counts PROPERTIES LABELS heavy)
  endif()
endif()

pkg_check_modules(MSGPACK QUIET IMPORTED_TARGET msgpack)
if(KGEN_HIP_INCLUDE AND MSGPACK_FOUND)
  rig_driver(hip amdhip64)
  set_target_properties(rig-hip PROPERTIES SOVERSION 5)
  target_compile_definitions(rig-hip PUBLIC __HIP_PLATFORM_AMD__)
  target_include_directories(rig-hip SYSTEM PUBLIC ${KGEN_HIP_INCLUDE})
  target_link_libraries(rig-hip PRIVATE PkgConfig::MSGPACK)

  find_program(KGEN_CLANG NAMES clang-22 clang)
  if(KGEN_CLANG)
    kgen_test(rig_hip tests/test_hip.c)
    target_link_libraries(test_rig_hip PRIVATE rig-hip)
    target_compile_definitions(test_rig_hip PRIVATE CODE_OBJECT="${CMAKE_CURRENT_BINARY_DIR}/scale.hsaco")
    add_custom_command(OUTPUT scale.hsaco DEPENDS tests/scale.cl
      COMMAND ${KGEN_CLANG} --target=amdgcn-amd-amdhsa -mcpu=gfx942 -mcode-object-version=6 -nogpulib
        -O2 ${CMAKE_CURRENT_SOURCE_DIR}/tests/scale.cl -o scale.hsaco)
    target_sources(test_rig_hip PRIVATE scale.hsaco)
  endif()
endif()

pkg_check_modules(LEVEL_ZERO QUIET IMPORTED_TARGET libze_loader)
find_package(OpenCL QUIET)
if(LEVEL_ZERO_FOUND AND OpenCL_FOUND)
  rig_driver(level_zero ze_rig)
  target_link_libraries(rig-level_zero PRIVATE OpenCL::OpenCL)

  kgen_test(rig_level_zero tests/test_level_zero.c)
  target_link_libraries(test_rig_level_zero PRIVATE PkgConfig::LEVEL_ZERO)
  target_compile_definitions(test_rig_level_zero PRIVATE DRIVER="$<TARGET_FILE:rig-level_zero>")
  add_dependencies(test_rig_level_zero rig-level_zero)
endif()
