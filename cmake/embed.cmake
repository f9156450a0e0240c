# kgen_embed(TARGET FILE [NAME name] [TARGETS target...] [OPTIONS flag...])
#
# Compiles a program at build time into TARGET, which can then include NAME.h and call NAME_run. The
# default name is the file's, and the default target the machine that builds. KGEN_EXECUTABLE names
# another command than kgen::command, as a cross build must.
function(kgen_embed target file)
  cmake_parse_arguments(PARSE_ARGV 2 given "" NAME "TARGETS;OPTIONS")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kgen_embed does not take ${given_UNPARSED_ARGUMENTS}")
  endif()
  if(KGEN_EXECUTABLE)
    set(command ${KGEN_EXECUTABLE})
  elseif(TARGET kgen::command)
    set(command kgen::command)
  else()
    message(FATAL_ERROR "kgen_embed needs the kgen command: set KGEN_COMMAND or KGEN_EXECUTABLE")
  endif()
  if(NOT given_NAME)
    cmake_path(GET file STEM given_NAME)
  endif()
  if(NOT given_TARGETS)
    set(given_TARGETS host)
  endif()
  list(JOIN given_TARGETS , targets)
  cmake_path(ABSOLUTE_PATH file)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}-kgen)
  set(outputs ${folder}/${given_NAME}.c ${folder}/${given_NAME}.h)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${outputs} DEPENDS ${file} ${command}
    COMMAND ${command} compile ${file} --target ${targets} ${given_OPTIONS}
      --emit c --name ${given_NAME} -o ${folder}/${given_NAME}.c VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
