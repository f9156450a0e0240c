foreach(subject ops bounds enclosure networks outside)
  kgen_test(reference_${subject} ${subject}.c ../programs/values.c)
endforeach()
