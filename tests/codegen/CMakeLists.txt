kgen_test(expr expr.c)
kgen_test(cuts cuts.c)
kgen_test(scaling scaling.c)
add_test(NAME plans COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/plans.sh $<TARGET_FILE:kgen-cli>)
