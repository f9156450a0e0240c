module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<12288x12288xbf16>, %arg1: tensor<12288x12288xbf16>) -> (tensor<12288x12288xbf16> {jax.result_info = "result"}) {
    %0 = stablehlo.transpose %arg1, dims = [1, 0] : (tensor<12288x12288xbf16>) -> tensor<12288x12288xbf16>
    %1 = stablehlo.add %arg0, %0 : tensor<12288x12288xbf16>
    return %1 : tensor<12288x12288xbf16>
  }
}
