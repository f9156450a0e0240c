module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<32x32x1x128xbf16>, %arg1: tensor<32x8x4096x128xbf16>, %arg2: tensor<32x8x4096x128xbf16>) -> (tensor<32x32x1x128xbf16> {jax.result_info = "result"}) {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [0, 1, 3, 4] : (tensor<32x8x4096x128xbf16>) -> tensor<32x8x4x4096x128xbf16>
    %1 = stablehlo.reshape %0 : (tensor<32x8x4x4096x128xbf16>) -> tensor<32x32x4096x128xbf16>
    %2 = stablehlo.broadcast_in_dim %arg2, dims = [0, 1, 3, 4] : (tensor<32x8x4096x128xbf16>) -> tensor<32x8x4x4096x128xbf16>
    %3 = stablehlo.reshape %2 : (tensor<32x8x4x4096x128xbf16>) -> tensor<32x32x4096x128xbf16>
    %4 = stablehlo.dot_general %arg0, %1, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<32x32x1x128xbf16>, tensor<32x32x4096x128xbf16>) -> tensor<32x32x1x4096xf32>
    %cst = stablehlo.constant dense<0.0883883461> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<32x32x1x4096xf32>
    %6 = stablehlo.multiply %4, %5 : tensor<32x32x1x4096xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %7 = stablehlo.reduce(%6 init: %cst_0) applies stablehlo.maximum across dimensions = [3] : (tensor<32x32x1x4096xf32>, tensor<f32>) -> tensor<32x32x1xf32>
    %cst_1 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %8 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<32x32x1xf32>
    %9 = stablehlo.maximum %8, %7 : tensor<32x32x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1, 2] : (tensor<32x32x1xf32>) -> tensor<32x32x1x1xf32>
    %11 = stablehlo.broadcast_in_dim %10, dims = [0, 1, 2, 3] : (tensor<32x32x1x1xf32>) -> tensor<32x32x1x4096xf32>
    %12 = stablehlo.subtract %6, %11 : tensor<32x32x1x4096xf32>
    %13 = stablehlo.exponential %12 : tensor<32x32x1x4096xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %14 = stablehlo.reduce(%13 init: %cst_2) applies stablehlo.add across dimensions = [3] : (tensor<32x32x1x4096xf32>, tensor<f32>) -> tensor<32x32x1xf32>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1, 2] : (tensor<32x32x1xf32>) -> tensor<32x32x1x1xf32>
    %16 = stablehlo.broadcast_in_dim %15, dims = [0, 1, 2, 3] : (tensor<32x32x1x1xf32>) -> tensor<32x32x1x4096xf32>
    %17 = stablehlo.divide %13, %16 : tensor<32x32x1x4096xf32>
    %18 = stablehlo.convert %17 : (tensor<32x32x1x4096xf32>) -> tensor<32x32x1x4096xbf16>
    %19 = stablehlo.dot_general %18, %3, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [2], precision = [DEFAULT, DEFAULT] : (tensor<32x32x1x4096xbf16>, tensor<32x32x4096x128xbf16>) -> tensor<32x32x1x128xbf16>
    return %19 : tensor<32x32x1x128xbf16>
  }
}
