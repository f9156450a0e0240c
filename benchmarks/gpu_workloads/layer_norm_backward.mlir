module @jit_backward attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<32768x4096xbf16>, %arg1: tensor<4096xbf16>, %arg2: tensor<32768x4096xbf16>) -> (tensor<32768x4096xbf16> {jax.result_info = "result[0]"}, tensor<4096xbf16> {jax.result_info = "result[1]"}, tensor<4096xbf16> {jax.result_info = "result[2]"}) {
    %0 = stablehlo.convert %arg0 : (tensor<32768x4096xbf16>) -> tensor<32768x4096xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<32768x4096xf32>, tensor<f32>) -> tensor<32768xf32>
    %cst_0 = stablehlo.constant dense<4.096000e+03> : tensor<f32>
    %2 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<32768xf32>
    %3 = stablehlo.divide %1, %2 : tensor<32768xf32>
    %4 = stablehlo.convert %3 : (tensor<32768xf32>) -> tensor<32768xbf16>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0] : (tensor<32768xbf16>) -> tensor<32768x1xbf16>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1] : (tensor<32768x1xbf16>) -> tensor<32768x4096xbf16>
    %7 = stablehlo.subtract %arg0, %6 : tensor<32768x4096xbf16>
    %8 = stablehlo.multiply %7, %7 : tensor<32768x4096xbf16>
    %9 = stablehlo.convert %8 : (tensor<32768x4096xbf16>) -> tensor<32768x4096xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %10 = stablehlo.reduce(%9 init: %cst_1) applies stablehlo.add across dimensions = [1] : (tensor<32768x4096xf32>, tensor<f32>) -> tensor<32768xf32>
    %cst_2 = stablehlo.constant dense<4.096000e+03> : tensor<f32>
    %11 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<32768xf32>
    %12 = stablehlo.divide %10, %11 : tensor<32768xf32>
    %13 = stablehlo.convert %12 : (tensor<32768xf32>) -> tensor<32768xbf16>
    %14 = stablehlo.broadcast_in_dim %13, dims = [0] : (tensor<32768xbf16>) -> tensor<32768x1xbf16>
    %cst_3 = stablehlo.constant dense<1.001360e-05> : tensor<bf16>
    %15 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<bf16>) -> tensor<32768x1xbf16>
    %16 = stablehlo.add %14, %15 : tensor<32768x1xbf16>
    %17 = stablehlo.rsqrt %16 : tensor<32768x1xbf16>
    %18 = stablehlo.broadcast_in_dim %17, dims = [0, 1] : (tensor<32768x1xbf16>) -> tensor<32768x4096xbf16>
    %19 = stablehlo.multiply %7, %18 : tensor<32768x4096xbf16>
    %20 = stablehlo.broadcast_in_dim %arg1, dims = [1] : (tensor<4096xbf16>) -> tensor<1x4096xbf16>
    %21 = stablehlo.broadcast_in_dim %20, dims = [0, 1] : (tensor<1x4096xbf16>) -> tensor<32768x4096xbf16>
    %22 = stablehlo.multiply %arg2, %21 : tensor<32768x4096xbf16>
    %23 = stablehlo.convert %22 : (tensor<32768x4096xbf16>) -> tensor<32768x4096xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %24 = stablehlo.reduce(%23 init: %cst_4) applies stablehlo.add across dimensions = [1] : (tensor<32768x4096xf32>, tensor<f32>) -> tensor<32768xf32>
    %cst_5 = stablehlo.constant dense<4.096000e+03> : tensor<f32>
    %25 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<32768xf32>
    %26 = stablehlo.divide %24, %25 : tensor<32768xf32>
    %27 = stablehlo.convert %26 : (tensor<32768xf32>) -> tensor<32768xbf16>
    %28 = stablehlo.broadcast_in_dim %27, dims = [0] : (tensor<32768xbf16>) -> tensor<32768x1xbf16>
    %29 = stablehlo.broadcast_in_dim %28, dims = [0, 1] : (tensor<32768x1xbf16>) -> tensor<32768x4096xbf16>
    %30 = stablehlo.subtract %22, %29 : tensor<32768x4096xbf16>
    %31 = stablehlo.multiply %22, %19 : tensor<32768x4096xbf16>
    %32 = stablehlo.convert %31 : (tensor<32768x4096xbf16>) -> tensor<32768x4096xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %33 = stablehlo.reduce(%32 init: %cst_6) applies stablehlo.add across dimensions = [1] : (tensor<32768x4096xf32>, tensor<f32>) -> tensor<32768xf32>
    %cst_7 = stablehlo.constant dense<4.096000e+03> : tensor<f32>
    %34 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<32768xf32>
    %35 = stablehlo.divide %33, %34 : tensor<32768xf32>
    %36 = stablehlo.convert %35 : (tensor<32768xf32>) -> tensor<32768xbf16>
    %37 = stablehlo.broadcast_in_dim %36, dims = [0] : (tensor<32768xbf16>) -> tensor<32768x1xbf16>
    %38 = stablehlo.broadcast_in_dim %37, dims = [0, 1] : (tensor<32768x1xbf16>) -> tensor<32768x4096xbf16>
    %39 = stablehlo.multiply %19, %38 : tensor<32768x4096xbf16>
    %40 = stablehlo.subtract %30, %39 : tensor<32768x4096xbf16>
    %41 = stablehlo.broadcast_in_dim %17, dims = [0, 1] : (tensor<32768x1xbf16>) -> tensor<32768x4096xbf16>
    %42 = stablehlo.multiply %41, %40 : tensor<32768x4096xbf16>
    %43 = stablehlo.multiply %arg2, %19 : tensor<32768x4096xbf16>
    %44 = stablehlo.convert %43 : (tensor<32768x4096xbf16>) -> tensor<32768x4096xf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %45 = stablehlo.reduce(%44 init: %cst_8) applies stablehlo.add across dimensions = [0] : (tensor<32768x4096xf32>, tensor<f32>) -> tensor<4096xf32>
    %46 = stablehlo.convert %45 : (tensor<4096xf32>) -> tensor<4096xbf16>
    %47 = stablehlo.convert %arg2 : (tensor<32768x4096xbf16>) -> tensor<32768x4096xf32>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %48 = stablehlo.reduce(%47 init: %cst_9) applies stablehlo.add across dimensions = [0] : (tensor<32768x4096xf32>, tensor<f32>) -> tensor<4096xf32>
    %49 = stablehlo.convert %48 : (tensor<4096xf32>) -> tensor<4096xbf16>
    return %42, %46, %49 : tensor<32768x4096xbf16>, tensor<4096xbf16>, tensor<4096xbf16>
  }
}
