# pip cannot install what the build needs of the system, so one message names all that is missing.
set(missing "")

# need(PACKAGE FIND-COMMAND ARGUMENT...) leaves the answer in `found`.
macro(need package command)
  unset(found)
  cmake_language(CALL ${command} found ${ARGN} NO_CACHE)
  if(NOT found)
    list(APPEND missing ${package})
  endif()
endmacro()

find_program(llvm_config NAMES ${KGEN_LLVM_CONFIG} llvm-config-22 llvm-config NO_CACHE)
execute_process(COMMAND ${llvm_config} --version OUTPUT_VARIABLE llvm_version ERROR_QUIET)
if(llvm_version MATCHES "^22\\.")
  execute_process(COMMAND ${llvm_config} --libdir OUTPUT_VARIABLE llvm_libraries
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  need(llvm-22-dev find_library LLVMCore LLVM HINTS ${llvm_libraries})
  need(liblld-22-dev find_library lldELF HINTS ${llvm_libraries})
  need(libpolly-22-dev find_library Polly HINTS ${llvm_libraries})
  # Only an LLVM that was built with Polly needs it.
  execute_process(COMMAND ${llvm_config} --link-static --libs lto OUTPUT_VARIABLE listed
    ERROR_VARIABLE listed)
  if(NOT listed MATCHES Polly)
    list(REMOVE_ITEM missing libpolly-22-dev)
  endif()
else()
  list(APPEND missing llvm-22-dev liblld-22-dev libpolly-22-dev)
endif()
need(g++ find_program NAMES $ENV{CXX} ${CMAKE_CXX_COMPILER} c++ g++ clang++)
need(pkgconf find_program NAMES pkg-config pkgconf)
need(libdlpack-dev find_path dlpack/dlpack.h)
need(libxxhash-dev find_path xxhash.h)
need(libcjson-dev find_path cjson/cJSON.h)
need(opencl-c-headers find_path CL/cl.h)
need(libze-dev find_path level_zero/ze_api.h)
need(spirv-tools find_library SPIRV-Tools)
need(libzstd-dev find_path zstd.h)
need(zlib1g-dev find_path zlib.h)
need(python3-dev find_path Python.h HINTS ${Python_INCLUDE_DIR})

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "kgen's build lacks some of the system's packages. On Debian 12, run:\n"
    " apt-get install ${missing}\n"
    "Elsewhere, install their equivalents.")
endif()
