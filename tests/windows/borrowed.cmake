# On Windows the other folders only declare their programs, and tests/windows chooses among them.
add_custom_target(rig)
add_compile_options(-Wno-pedantic "SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/compat.h")
foreach(folder cache codegen control ir lifetime llvm programs random reference runtime sources tir
    trace)
  add_subdirectory(tests/${folder} EXCLUDE_FROM_ALL)
  kgen_leave_uncached(tests/${folder})
endforeach()
add_subdirectory(tests/windows)
kgen_leave_uncached(tests/windows)
