# What a wheel carries beside the Python files. It cannot hold links, so a library goes in once,
# under the name that the loader asks for.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS kgen-extension DESTINATION . ${in_wheel})
install(TARGETS kgen-cli DESTINATION bin ${in_wheel})
install(TARGETS kgen-llvm DESTINATION libexec ${in_wheel})
set_target_properties(kgen PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS kgen LIBRARY DESTINATION lib NAMELINK_SKIP ${in_wheel})

find_file(KGEN_BUNDLED_cjson.so.1 libcjson.so.1
  PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH)
if(KGEN_BUNDLED_cjson.so.1)
  file(REAL_PATH ${KGEN_BUNDLED_cjson.so.1} file)
  install(FILES ${file} DESTINATION lib RENAME libcjson.so.1 ${in_wheel})
endif()

# The terms of all that is compiled in or carried along, as Debian states them.
foreach(package llvm-22-dev liblld-22-dev spirv-tools zlib1g libzstd1 libstdc++6 libc6
    libxxhash-dev libdlpack-dev opencl-c-headers libze-dev libcjson1)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION licenses RENAME ${package}
    OPTIONAL ${in_wheel})
endforeach()
