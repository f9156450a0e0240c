module @jit_rotate attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16x32x4096x128xbf16>, %arg1: tensor<4096x128xbf16>, %arg2: tensor<4096x128xbf16>) -> (tensor<16x32x4096x128xbf16> {jax.result_info = "result"}) {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [2, 3] : (tensor<4096x128xbf16>) -> tensor<1x1x4096x128xbf16>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1, 2, 3] : (tensor<1x1x4096x128xbf16>) -> tensor<16x32x4096x128xbf16>
    %2 = stablehlo.multiply %arg0, %1 : tensor<16x32x4096x128xbf16>
    %3 = stablehlo.slice %arg0 [0:16, 0:32, 0:4096, 64:128] : (tensor<16x32x4096x128xbf16>) -> tensor<16x32x4096x64xbf16>
    %4 = stablehlo.negate %3 : tensor<16x32x4096x64xbf16>
    %5 = stablehlo.slice %arg0 [0:16, 0:32, 0:4096, 0:64] : (tensor<16x32x4096x128xbf16>) -> tensor<16x32x4096x64xbf16>
    %6 = stablehlo.concatenate %4, %5, dim = 3 : (tensor<16x32x4096x64xbf16>, tensor<16x32x4096x64xbf16>) -> tensor<16x32x4096x128xbf16>
    %7 = stablehlo.broadcast_in_dim %arg2, dims = [2, 3] : (tensor<4096x128xbf16>) -> tensor<1x1x4096x128xbf16>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1, 2, 3] : (tensor<1x1x4096x128xbf16>) -> tensor<16x32x4096x128xbf16>
    %9 = stablehlo.multiply %6, %8 : tensor<16x32x4096x128xbf16>
    %10 = stablehlo.add %2, %9 : tensor<16x32x4096x128xbf16>
    return %10 : tensor<16x32x4096x128xbf16>
  }
}
