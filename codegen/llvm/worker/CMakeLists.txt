# kgen-llvm, the only program that links LLVM, lld and SPIRV-Tools.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX ${KGEN_OTHER_SYSTEM})
list(APPEND sources ../message.c ../../tir/ops.c ../../tir/print.c ../../targets/units.c)
if(WIN32)
  include(windows.cmake)
  return()
endif()

enable_language(CXX)

find_program(KGEN_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
function(kgen_ask_llvm variable)
  execute_process(COMMAND ${KGEN_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${output}" PARENT_SCOPE)
endfunction()
kgen_ask_llvm(llvm_version --version)
if(NOT llvm_version MATCHES "^22\\.")
  message(FATAL_ERROR "kgen needs LLVM 22, and ${KGEN_LLVM_CONFIG} is ${llvm_version}")
endif()
kgen_ask_llvm(llvm_headers --includedir)
kgen_ask_llvm(llvm_folder --libdir)

find_file(KGEN_LLVM_ARCHIVE libLLVMCore.a PATHS ${llvm_folder} NO_DEFAULT_PATH)
cmake_dependent_option(KGEN_STATIC_LLVM
  "Link LLVM into the worker, which then starts sooner and needs no library" ON
  KGEN_LLVM_ARCHIVE OFF)
find_library(KGEN_SPIRV_TOOLS SPIRV-Tools REQUIRED)

add_executable(kgen-llvm ${sources} lld.cpp)
target_compile_features(kgen-llvm PRIVATE cxx_std_17)
target_include_directories(kgen-llvm SYSTEM PRIVATE ${llvm_headers})
target_link_directories(kgen-llvm PRIVATE ${llvm_folder})
target_link_options(kgen-llvm PRIVATE LINKER:--gc-sections LINKER:--as-needed)
if(EXISTS ${llvm_folder}/../bin/ld.lld)
  target_link_options(kgen-llvm PRIVATE -B${llvm_folder}/../bin -fuse-ld=lld)
endif()

if(KGEN_STATIC_LLVM)
  set(used_targets X86 AArch64 NVPTX AMDGPU SPIRV)
  kgen_ask_llvm(llvm_libraries --link-static --libs ${used_targets}
    lto dtlto option libdriver windowsdriver windowsmanifest debuginfopdb)
  string(APPEND llvm_libraries " -l:libz.a -l:libzstd.a")

  # lld names every target of LLVM's, and libxml2 for manifests. None of that is ever needed here,
  # so it all becomes one empty function.
  set(unused xmlAddChild xmlCopyNamespace xmlDocDumpFormatMemoryEnc xmlDocGetRootElement
    xmlDocSetRootElement xmlFree xmlFreeDoc xmlFreeNode xmlFreeNs xmlNewDoc xmlNewNs xmlNewProp
    xmlReadMemory xmlSetGenericErrorFunc xmlStrdup xmlUnlinkNode)
  kgen_ask_llvm(other_targets --targets-built)
  separate_arguments(other_targets)
  list(REMOVE_ITEM other_targets ${used_targets})
  foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
    list(TRANSFORM other_targets REPLACE "^.+$" "LLVMInitialize\\0${part}" OUTPUT_VARIABLE names)
    list(APPEND unused ${names})
  endforeach()
  list(TRANSFORM unused REPLACE "^.+$" "LINKER:--defsym=\\0=kg_left_out")

  # A fixed address spares each start the relocation of megabytes of tables.
  target_link_options(kgen-llvm PRIVATE ${unused} -no-pie -static-libstdc++ -static-libgcc)
  # LLVM's archives call the newest C library, which the machine that runs the worker may lack.
  if(NOT KGEN_SANITIZE)
    target_link_options(kgen-llvm PRIVATE -static)
  endif()
else()
  kgen_ask_llvm(llvm_libraries --link-shared --libs)
  string(APPEND llvm_libraries " -lz -lzstd")
endif()
separate_arguments(llvm_libraries)
target_link_libraries(kgen-llvm PRIVATE kgen-base-objects lldELF lldCOFF lldCommon ${llvm_libraries}
  ${KGEN_SPIRV_TOOLS} ${KGEN_SYSTEM_LIBRARIES})
