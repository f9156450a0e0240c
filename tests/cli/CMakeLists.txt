foreach(subject explain tune usage tensors commands cache interrupt)
  kgen_test(cli_${subject} ${subject}.c shell.c)
  add_dependencies(test_cli_${subject} kgen-cli)
  target_compile_definitions(test_cli_${subject} PRIVATE
    _XOPEN_SOURCE=700 KGEN_COMMAND_DIR="$<TARGET_FILE_DIR:kgen-cli>")
endforeach()

add_test(NAME cli_limits COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/limits.sh $<TARGET_FILE:kgen-cli>
  "${KGEN_SANITIZE}")
set_tests_properties(cli_limits PROPERTIES LABELS slow)
