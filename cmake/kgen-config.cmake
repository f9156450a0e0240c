# What find_package(kgen) reads. It gives kgen::runtime, kgen_embed and, where they were built,
# kgen::kgen and kgen::command. Their names also serve as COMPONENTS.
include(${CMAKE_CURRENT_LIST_DIR}/kgen-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)

foreach(kgen_component IN LISTS kgen_FIND_COMPONENTS)
  if(TARGET kgen::${kgen_component})
    set(kgen_${kgen_component}_FOUND TRUE)
  elseif(kgen_FIND_REQUIRED_${kgen_component})
    set(kgen_FOUND FALSE)
    set(kgen_NOT_FOUND_MESSAGE "this installation has no kgen::${kgen_component}")
  endif()
endforeach()
