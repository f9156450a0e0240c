module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<1x8192xbf16>, %arg1: tensor<57344x8192xbf16>) -> (tensor<1x57344xbf16> {jax.result_info = "result"}) {
    %0 = stablehlo.transpose %arg1, dims = [1, 0] : (tensor<57344x8192xbf16>) -> tensor<8192x57344xbf16>
    %1 = stablehlo.dot_general %arg0, %0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<1x8192xbf16>, tensor<8192x57344xbf16>) -> tensor<1x57344xbf16>
    return %1 : tensor<1x57344xbf16>
  }
}
