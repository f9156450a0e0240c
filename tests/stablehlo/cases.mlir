// What the StableHLO project's tests leave out. The expected values are XLA's.
func.func @grouped_and_reversed_convolutions() {
  %x = stablehlo.constant dense<[[[1, -1, 4, 2], [0, -2, 3, 1], [-1, 4, 2, 0], [-2, 3, 1, -1]], [[4, 2, 0, -2], [3, 1, -1, 4], [2, 0, -2, 3], [1, -1, 4, 2]]]> : tensor<2x4x4xi32>
  %w = stablehlo.constant dense<[[[1, -1], [4, 2]], [[0, -2], [3, 1]]]> : tensor<2x2x2xi32>
  %v = stablehlo.constant dense<[[[1, -2], [-1, 0], [1, -2], [-1, 0]], [[1, -2], [-1, 0], [1, -2], [-1, 0]]]> : tensor<2x4x2xi32>
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, 0, i]->[0, f, b],
    window = {stride = [2], pad = [[-1, 3]], lhs_dilate = [2], rhs_dilate = [3], reverse = [true]}
    {feature_group_count = 2 : i64, batch_group_count = 1 : i64} : (tensor<2x4x4xi32>, tensor<2x2x2xi32>) -> tensor<3x2x2xi32>
  %1 = "stablehlo.convolution"(%x, %v) <{feature_group_count = 1 : i64, batch_group_count = 2 : i64,
    dimension_numbers = #stablehlo.conv<raw input_batch_dimension = 0, input_feature_dimension = 2, input_spatial_dimensions = [1],
      kernel_input_feature_dimension = 1, kernel_output_feature_dimension = 2, kernel_spatial_dimensions = [0],
      output_batch_dimension = 1, output_feature_dimension = 0, output_spatial_dimensions = [2]>,
    padding = dense<1> : tensor<1x2xi64>}> : (tensor<2x4x4xi32>, tensor<2x4x2xi32>) -> tensor<2x1x5xi32>
  check.expect_eq_const %0, dense<[[[1, 1], [-2, -8]], [[1, -6], [2, -4]], [[0, 0], [0, 0]]]> : tensor<3x2x2xi32>
  check.expect_eq_const %1, dense<[[[4, 8, 1, -6, -3]], [[-8, -12, -4, -10, -10]]]> : tensor<2x1x5xi32>
  return
}
// -----
func.func @older_products_and_broadcast() {
  %x = stablehlo.constant dense<[[1, -1, 4], [2, 0, -2]]> : tensor<2x3xi32>
  %y = stablehlo.constant dense<[[1, -2], [-1, 0], [1, -2]]> : tensor<3x2xi32>
  %0 = stablehlo.dot %x, %y : (tensor<2x3xi32>, tensor<3x2xi32>) -> tensor<2x2xi32>
  %z = stablehlo.broadcast %y, sizes = [2] : (tensor<3x2xi32>) -> tensor<2x3x2xi32>
  %1 = stablehlo.einsum %x, %z, config = "bi,bij->jb" : (tensor<2x3xi32>, tensor<2x3x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %0, dense<[[6, -10], [0, 0]]> : tensor<2x2xi32>
  check.expect_eq_const %1, dense<[[6, 0], [-10, 0]]> : tensor<2x2xi32>
  %2 = "stablehlo.dot_general"(%x, %z) <{dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [0], rhs_batching_dimensions = [0],
    lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>}> : (tensor<2x3xi32>, tensor<2x3x2xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %2, dense<[[6, -10], [0, 0]]> : tensor<2x2xi32>
  return
}
// -----
func.func @overlapping_windows_with_ties() {
  %x = stablehlo.constant dense<[[-2, 0, -1, -2, 0], [-1, -2, 0, -1, -2], [0, -1, -2, 0, -1]]> : tensor<3x5xi32>
  %s = stablehlo.constant dense<[[1, 6, 0], [5, -1, 4]]> : tensor<2x3xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %low = stablehlo.constant dense<-9> : tensor<i32>
  %0 = "stablehlo.select_and_scatter"(%x, %s, %zero) <{window_dimensions = array<i64: 2, 3>,
    window_strides = array<i64: 1, 2>, padding = dense<[[0, 0], [1, 1]]> : tensor<2x2xi64>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare GE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) : (tensor<3x5xi32>, tensor<2x3xi32>, tensor<i32>) -> tensor<3x5xi32>
  %1 = "stablehlo.select_and_scatter"(%x, %s, %low) <{window_dimensions = array<i64: 2, 3>,
    window_strides = array<i64: 1, 2>, padding = dense<[[0, 0], [1, 1]]> : tensor<2x2xi64>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare GE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.maximum %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) : (tensor<3x5xi32>, tensor<2x3xi32>, tensor<i32>) -> tensor<3x5xi32>
  check.expect_eq_const %0, dense<[[0, 7, 0, 0, 0], [0, 0, -1, 0, 0], [5, 0, 0, 4, 0]]> : tensor<3x5xi32>
  check.expect_eq_const %1, dense<[[-9, 6, -9, -9, 0], [-9, -9, -1, -9, -9], [5, -9, -9, 4, -9]]> : tensor<3x5xi32>
  return
}
// -----
func.func @suffixes_keep_their_order() {
  %x = stablehlo.constant dense<[0, 4, 0, 0, 7, 2, 0]> : tensor<7xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0 = "stablehlo.reduce_window"(%x, %zero) <{window_dimensions = array<i64: 7>, padding = dense<[[0, 6]]> : tensor<1x2xi64>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %none = stablehlo.compare EQ, %a, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %first = stablehlo.select %none, %b, %a : tensor<i1>, tensor<i32>
    stablehlo.return %first : tensor<i32>
  }) : (tensor<7xi32>, tensor<i32>) -> tensor<7xi32>
  check.expect_eq_const %0, dense<[4, 4, 7, 7, 7, 2, 0]> : tensor<7xi32>
  return
}
// -----
func.func @random_bits() {
  %state = stablehlo.constant dense<[81985529216486895, 18446744073709551614]> : tensor<2xui64>
  %long = stablehlo.constant dense<[7, 18446744073709551615, 3]> : tensor<3xui64>
  %0, %1 = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3x5xui16>)
  %2, %3 = stablehlo.rng_bit_generator %state, algorithm = DEFAULT : (tensor<2xui64>) -> (tensor<2xui64>, tensor<5xui64>)
  %4:2 = "stablehlo.rng_bit_generator"(%long) <{rng_algorithm = #stablehlo<rng_algorithm PHILOX>}> : (tensor<3xui64>) -> (tensor<3xui64>, tensor<6xui32>)
  check.expect_eq_const %0, dense<[81985529216486895, 7]> : tensor<2xui64>
  check.expect_eq_const %1, dense<[[8539, 24756, 29844, 50396, 55433], [10503, 34323, 58865, 32740, 6616], [48061, 64792, 670, 62529, 59186]]> : tensor<3x5xui16>
  check.expect_eq_const %2, dense<[81985529216486895, 1]> : tensor<2xui64>
  check.expect_eq_const %3, dense<[4739466887703318932, 4072841572553732078, 3491281334367377907, 11701185795834196873, 15501342494259860068]> : tensor<5xui64>
  check.expect_eq_const %4#0, dense<[7, 1, 4]> : tensor<3xui64>
  check.expect_eq_const %4#1, dense<[2585095611, 872755499, 942374094, 2257922725, 3004760025, 2982476881]> : tensor<6xui32>
  return
}
// -----
func.func @batch_norms() {
  %x = stablehlo.constant dense<[[1.0, -1.0], [4.0, 2.0], [0.0, -2.0]]> : tensor<3x2xf32>
  %dy = stablehlo.constant dense<[[1.0, -2.0], [-1.0, 0.0], [1.0, -2.0]]> : tensor<3x2xf32>
  %scale = stablehlo.constant dense<[2.0, -0.5]> : tensor<2xf32>
  %offset = stablehlo.constant dense<[1.0, 3.0]> : tensor<2xf32>
  %0, %1, %2 = "stablehlo.batch_norm_training"(%x, %scale, %offset) <{epsilon = 0.25 : f32, feature_index = 1 : i64}>
    : (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>)
  %3 = "stablehlo.batch_norm_inference"(%dy, %scale, %offset, %1, %2) <{epsilon = 0x3E800000 : f32, feature_index = 1 : i64}>
    : (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %4, %5, %6 = "stablehlo.batch_norm_grad"(%x, %scale, %1, %2, %dy) <{epsilon = 0.25 : f32, feature_index = 1 : i64}>
    : (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_almost_eq_const %0, dense<[[0.24742, 3.18814], [3.63402, 2.3415], [-0.88144, 3.47036]]> : tensor<3x2xf32>
  check.expect_almost_eq_const %1, dense<[1.66667, -0.33333]> : tensor<2xf32>
  check.expect_almost_eq_const %2, dense<[2.88889, 2.88889]> : tensor<2xf32>
  check.expect_almost_eq_const %3, dense<[[0.24742, 3.47036], [-2.01031, 2.90593], [0.24742, 3.47036]]> : tensor<3x2xf32>
  check.expect_almost_eq_const %4, dense<[[0.37962, 0.0949], [-0.1998, -0.04995], [-0.17982, -0.04495]]> : tensor<3x2xf32>
  check.expect_almost_eq_const %5, dense<[-2.63402, 2.63402]> : tensor<2xf32>
  check.expect_almost_eq_const %6, dense<[1.0, -4.0]> : tensor<2xf32>
  return
}
// -----
func.func @chlo_helpers() {
  %x = stablehlo.constant dense<[0x7F800000, 0xFF800000, 0x7FC00000, 1.0]> : tensor<4xf32>
  %0 = chlo.is_inf %x : tensor<4xf32> -> tensor<4xi1>
  %1 = chlo.is_pos_inf %x : tensor<4xf32> -> tensor<4xi1>
  %2 = chlo.is_neg_inf %x : tensor<4xf32> -> tensor<4xi1>
  %3 = "chlo.constant_like"(%x) <{value = -5 : i32}> : (tensor<4xf32>) -> tensor<4xi32>
  %a = stablehlo.constant dense<[-9223372036854775807, 81985529216486895]> : tensor<2xi64>
  %b = stablehlo.constant dense<[-77777777777777, -3000]> : tensor<2xi64>
  %4 = "chlo.mulhi"(%a, %b) : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
  check.expect_eq_const %0, dense<[true, true, false, false]> : tensor<4xi1>
  check.expect_eq_const %1, dense<[true, false, false, false]> : tensor<4xi1>
  check.expect_eq_const %2, dense<[false, true, false, false]> : tensor<4xi1>
  check.expect_eq_const %3, dense<[-5, -5, -5, -5]> : tensor<4xi32>
  check.expect_eq_const %4, dense<[38888888888888, -14]> : tensor<2xi64>
  return
}
// -----
// Only older StableHLO lets a loop carry a tuple, so this one is not XLA's.
func.func @tuples_and_captures_in_nested_regions() {
  %step = stablehlo.constant dense<[1, -1]> : tensor<2xi32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %twice = stablehlo.add %step, %step : tensor<2xi32>
  %inner = stablehlo.tuple %step : tuple<tensor<2xi32>>
  %start = stablehlo.tuple %one, %inner : tuple<tensor<i32>, tuple<tensor<2xi32>>>
  %end = stablehlo.while(%state = %start) : tuple<tensor<i32>, tuple<tensor<2xi32>>> attributes {note = "any"}
  cond {
    %i = stablehlo.get_tuple_element %state[0] : (tuple<tensor<i32>, tuple<tensor<2xi32>>>) -> tensor<i32>
    %more = stablehlo.compare LT, %i, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %i = stablehlo.get_tuple_element %state[0] : (tuple<tensor<i32>, tuple<tensor<2xi32>>>) -> tensor<i32>
    %held = "stablehlo.get_tuple_element"(%state) <{index = 1 : i32}> : (tuple<tensor<i32>, tuple<tensor<2xi32>>>) -> tuple<tensor<2xi32>>
    %x = stablehlo.get_tuple_element %held[0] : (tuple<tensor<2xi32>>) -> tensor<2xi32>
    %y = "stablehlo.case"(%i) ({
      stablehlo.return %step : tensor<2xi32>
    }, {
      %product = stablehlo.multiply %x, %twice : tensor<2xi32>
      stablehlo.return %product : tensor<2xi32>
    }, {
      %sum = stablehlo.add %x, %twice : tensor<2xi32>
      stablehlo.return %sum : tensor<2xi32>
    }) : (tensor<i32>) -> tensor<2xi32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %wrapped = stablehlo.tuple %y : tuple<tensor<2xi32>>
    %again = stablehlo.tuple %next, %wrapped : tuple<tensor<i32>, tuple<tensor<2xi32>>>
    stablehlo.return %again : tuple<tensor<i32>, tuple<tensor<2xi32>>>
  }
  %last = stablehlo.get_tuple_element %end[1] : (tuple<tensor<i32>, tuple<tensor<2xi32>>>) -> tuple<tensor<2xi32>>
  %0 = stablehlo.get_tuple_element %last[0] : (tuple<tensor<2xi32>>) -> tensor<2xi32>
  check.expect_eq_const %0, dense<[8, -4]> : tensor<2xi32>
  return
}
