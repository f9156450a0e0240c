module @jit_jax_conv_bn_relu attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<256x56x56x128xbf16>, %arg1: tensor<128x3x3x128xbf16>, %arg2: tensor<128xbf16>, %arg3: tensor<128xbf16>) -> (tensor<256x56x56x128xbf16> {jax.result_info = "result"}) {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, 1, f]x[o, 0, 1, i]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<256x56x56x128xbf16>, tensor<128x3x3x128xbf16>) -> tensor<256x56x56x128xbf16>
    %1 = stablehlo.broadcast_in_dim %arg2, dims = [3] : (tensor<128xbf16>) -> tensor<1x1x1x128xbf16>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1, 2, 3] : (tensor<1x1x1x128xbf16>) -> tensor<256x56x56x128xbf16>
    %3 = stablehlo.multiply %0, %2 : tensor<256x56x56x128xbf16>
    %4 = stablehlo.broadcast_in_dim %arg3, dims = [3] : (tensor<128xbf16>) -> tensor<1x1x1x128xbf16>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1, 2, 3] : (tensor<1x1x1x128xbf16>) -> tensor<256x56x56x128xbf16>
    %6 = stablehlo.add %3, %5 : tensor<256x56x56x128xbf16>
    %7 = call @relu(%6) : (tensor<256x56x56x128xbf16>) -> tensor<256x56x56x128xbf16>
    return %7 : tensor<256x56x56x128xbf16>
  }
  func.func private @relu(%arg0: tensor<256x56x56x128xbf16>) -> tensor<256x56x56x128xbf16> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<bf16>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<bf16>) -> tensor<256x56x56x128xbf16>
    %1 = stablehlo.maximum %arg0, %0 : tensor<256x56x56x128xbf16>
    return %1 : tensor<256x56x56x128xbf16>
  }
}
