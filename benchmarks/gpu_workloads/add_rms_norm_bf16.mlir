module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<32768x4096xbf16>, %arg1: tensor<32768x4096xbf16>, %arg2: tensor<4096xbf16>) -> (tensor<32768x4096xbf16> {jax.result_info = "result[0]"}, tensor<32768x4096xbf16> {jax.result_info = "result[1]"}) {
    %0 = stablehlo.add %arg0, %arg1 : tensor<32768x4096xbf16>
    %1 = stablehlo.add %arg0, %arg1 : tensor<32768x4096xbf16>
    %2 = stablehlo.convert %1 : (tensor<32768x4096xbf16>) -> tensor<32768x4096xf32>
    %3 = stablehlo.multiply %2, %2 : tensor<32768x4096xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %4 = stablehlo.reduce(%3 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<32768x4096xf32>, tensor<f32>) -> tensor<32768xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<32768xf32>) -> tensor<32768x1xf32>
    %cst_0 = stablehlo.constant dense<4.096000e+03> : tensor<f32>
    %6 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32768x1xf32>
    %7 = stablehlo.divide %5, %6 : tensor<32768x1xf32>
    %cst_1 = stablehlo.constant dense<9.99999997E-7> : tensor<f32>
    %8 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<32768x1xf32>
    %9 = stablehlo.add %7, %8 : tensor<32768x1xf32>
    %10 = stablehlo.rsqrt %9 : tensor<32768x1xf32>
    %11 = stablehlo.broadcast_in_dim %10, dims = [0, 1] : (tensor<32768x1xf32>) -> tensor<32768x4096xf32>
    %12 = stablehlo.multiply %2, %11 : tensor<32768x4096xf32>
    %13 = stablehlo.convert %12 : (tensor<32768x4096xf32>) -> tensor<32768x4096xbf16>
    %14 = stablehlo.broadcast_in_dim %arg2, dims = [1] : (tensor<4096xbf16>) -> tensor<1x4096xbf16>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1] : (tensor<1x4096xbf16>) -> tensor<32768x4096xbf16>
    %16 = stablehlo.multiply %13, %15 : tensor<32768x4096xbf16>
    return %0, %16 : tensor<32768x4096xbf16>, tensor<32768x4096xbf16>
  }
}
