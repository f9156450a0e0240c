# On Windows the worker links the DLLs of LLVM's and SPIRV-Tools' C interfaces, and runs lld.
find_path(KGEN_LLVM_INCLUDE llvm-c/Core.h REQUIRED)
find_path(KGEN_SPIRV_INCLUDE spirv-tools/libspirv.h REQUIRED)
find_library(KGEN_LLVM_C LLVM-C REQUIRED)
find_library(KGEN_SPIRV_TOOLS SPIRV-Tools-shared REQUIRED)
# For the build's identity.
set(llvm_headers ${KGEN_LLVM_INCLUDE})
cmake_path(GET KGEN_LLVM_C PARENT_PATH llvm_folder)

add_executable(kgen-llvm ${sources})
target_include_directories(kgen-llvm SYSTEM PRIVATE ${KGEN_LLVM_INCLUDE} ${KGEN_SPIRV_INCLUDE})
target_link_libraries(kgen-llvm PRIVATE kgen-base-objects ${KGEN_LLVM_C} ${KGEN_SPIRV_TOOLS}
  ${KGEN_SYSTEM_LIBRARIES})
kgen_wide_main(kgen-llvm)
