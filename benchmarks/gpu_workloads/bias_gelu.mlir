module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16384x16384xbf16>, %arg1: tensor<16384xbf16>) -> (tensor<16384x16384xbf16> {jax.result_info = "result"}) {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [1] : (tensor<16384xbf16>) -> tensor<1x16384xbf16>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<1x16384xbf16>) -> tensor<16384x16384xbf16>
    %2 = stablehlo.add %arg0, %1 : tensor<16384x16384xbf16>
    %3 = stablehlo.multiply %2, %2 : tensor<16384x16384xbf16>
    %4 = stablehlo.multiply %3, %2 : tensor<16384x16384xbf16>
    %cst = stablehlo.constant dense<4.467770e-02> : tensor<bf16>
    %5 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<bf16>) -> tensor<16384x16384xbf16>
    %6 = stablehlo.multiply %5, %4 : tensor<16384x16384xbf16>
    %7 = stablehlo.add %2, %6 : tensor<16384x16384xbf16>
    %cst_0 = stablehlo.constant dense<7.968750e-01> : tensor<bf16>
    %8 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<bf16>) -> tensor<16384x16384xbf16>
    %9 = stablehlo.multiply %8, %7 : tensor<16384x16384xbf16>
    %10 = stablehlo.tanh %9 : tensor<16384x16384xbf16>
    %cst_1 = stablehlo.constant dense<1.000000e+00> : tensor<bf16>
    %11 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<bf16>) -> tensor<16384x16384xbf16>
    %12 = stablehlo.add %11, %10 : tensor<16384x16384xbf16>
    %cst_2 = stablehlo.constant dense<5.000000e-01> : tensor<bf16>
    %13 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<bf16>) -> tensor<16384x16384xbf16>
    %14 = stablehlo.multiply %13, %12 : tensor<16384x16384xbf16>
    %15 = stablehlo.multiply %2, %14 : tensor<16384x16384xbf16>
    return %15 : tensor<16384x16384xbf16>
  }
}
