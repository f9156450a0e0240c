if(TARGET rig-cuda)
  add_executable(launch-overhead overhead.c)
  target_link_libraries(launch-overhead PRIVATE kgen-internal rig-cuda)
  # The same, with the trace's hooks compiled out of a launch's path.
  add_executable(launch-overhead-unhooked EXCLUDE_FROM_ALL overhead.c ../../runtime/allocator.c
    ../../runtime/launch.c ../../runtime/steps.c)
  target_compile_definitions(launch-overhead-unhooked PRIVATE KG_WITHOUT_HOOKS)
  target_link_libraries(launch-overhead-unhooked PRIVATE kgen-internal rig-cuda)
  set_target_properties(launch-overhead-unhooked PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
