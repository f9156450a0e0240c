module @jit_jax_cross_entropy attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<8192x50257xbf16>, %arg1: tensor<8192xi32>) -> (tensor<8192xbf16> {jax.result_info = "result"}) {
    %cst = stablehlo.constant dense<0xFF80> : tensor<bf16>
    %0 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [1] : (tensor<8192x50257xbf16>, tensor<bf16>) -> tensor<8192xbf16>
    %cst_0 = stablehlo.constant dense<0xFF80> : tensor<bf16>
    %1 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<bf16>) -> tensor<8192xbf16>
    %2 = stablehlo.maximum %1, %0 : tensor<8192xbf16>
    %3 = stablehlo.is_finite %2 : (tensor<8192xbf16>) -> tensor<8192xi1>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<bf16>
    %4 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<bf16>) -> tensor<8192xbf16>
    %5 = stablehlo.select %3, %2, %4 : tensor<8192xi1>, tensor<8192xbf16>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0] : (tensor<8192xbf16>) -> tensor<8192x1xbf16>
    %7 = stablehlo.broadcast_in_dim %6, dims = [0, 1] : (tensor<8192x1xbf16>) -> tensor<8192x50257xbf16>
    %8 = stablehlo.subtract %arg0, %7 : tensor<8192x50257xbf16>
    %9 = stablehlo.exponential %8 : tensor<8192x50257xbf16>
    %10 = stablehlo.convert %9 : (tensor<8192x50257xbf16>) -> tensor<8192x50257xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %11 = stablehlo.reduce(%10 init: %cst_2) applies stablehlo.add across dimensions = [1] : (tensor<8192x50257xf32>, tensor<f32>) -> tensor<8192xf32>
    %12 = stablehlo.convert %11 : (tensor<8192xf32>) -> tensor<8192xbf16>
    %13 = stablehlo.abs %12 : tensor<8192xbf16>
    %14 = stablehlo.log %13 : tensor<8192xbf16>
    %15 = stablehlo.add %14, %5 : tensor<8192xbf16>
    %16 = stablehlo.broadcast_in_dim %arg1, dims = [0] : (tensor<8192xi32>) -> tensor<8192x1xi32>
    %17 = call @take_along_axis(%arg0, %16) : (tensor<8192x50257xbf16>, tensor<8192x1xi32>) -> tensor<8192x1xbf16>
    %18 = stablehlo.reshape %17 : (tensor<8192x1xbf16>) -> tensor<8192xbf16>
    %19 = stablehlo.subtract %15, %18 : tensor<8192xbf16>
    return %19 : tensor<8192xbf16>
  }
  func.func private @take_along_axis(%arg0: tensor<8192x50257xbf16>, %arg1: tensor<8192x1xi32>) -> tensor<8192x1xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<8192x1xi32>
    %1 = stablehlo.compare LT, %arg1, %0, SIGNED : (tensor<8192x1xi32>, tensor<8192x1xi32>) -> tensor<8192x1xi1>
    %c_0 = stablehlo.constant dense<50257> : tensor<i32>
    %2 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i32>) -> tensor<8192x1xi32>
    %3 = stablehlo.add %arg1, %2 : tensor<8192x1xi32>
    %4 = stablehlo.select %1, %3, %arg1 : tensor<8192x1xi1>, tensor<8192x1xi32>
    %5 = stablehlo.reshape %4 : (tensor<8192x1xi32>) -> tensor<8192x1x1xi32>
    %c_1 = stablehlo.constant dense<50256> : tensor<1xi32>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %6 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i32>) -> tensor<8192x1x1xi32>
    %7 = stablehlo.compare GE, %5, %6, SIGNED : (tensor<8192x1x1xi32>, tensor<8192x1x1xi32>) -> tensor<8192x1x1xi1>
    %8 = stablehlo.broadcast_in_dim %c_1, dims = [2] : (tensor<1xi32>) -> tensor<1x1x1xi32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0, 1, 2] : (tensor<1x1x1xi32>) -> tensor<8192x1x1xi32>
    %10 = stablehlo.compare LE, %5, %9, SIGNED : (tensor<8192x1x1xi32>, tensor<8192x1x1xi32>) -> tensor<8192x1x1xi1>
    %11 = stablehlo.and %7, %10 : tensor<8192x1x1xi1>
    %c_3 = stablehlo.constant dense<true> : tensor<i1>
    %12 = stablehlo.reduce(%11 init: %c_3) applies stablehlo.and across dimensions = [2] : (tensor<8192x1x1xi1>, tensor<i1>) -> tensor<8192x1xi1>
    %13 = "stablehlo.gather"(%arg0, %5) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 2>, indices_are_sorted = false, slice_sizes = array<i64: 1, 1>}> : (tensor<8192x50257xbf16>, tensor<8192x1x1xi32>) -> tensor<8192x1xbf16>
    %cst = stablehlo.constant dense<0x7FC0> : tensor<bf16>
    %14 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<bf16>) -> tensor<8192x1xbf16>
    %15 = stablehlo.select %12, %13, %14 : tensor<8192x1xi1>, tensor<8192x1xbf16>
    return %15 : tensor<8192x1xbf16>
  }
}
