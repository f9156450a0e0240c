module @jit_block attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x2048x4096xbf16>, %arg1: tensor<2048x64xbf16>, %arg2: tensor<2048x64xbf16>, %arg3: tensor<4096xbf16>, %arg4: tensor<4096x4096xbf16>, %arg5: tensor<4096x1024xbf16>, %arg6: tensor<4096x1024xbf16>, %arg7: tensor<4096x4096xbf16>, %arg8: tensor<4096xbf16>, %arg9: tensor<4096x14336xbf16>, %arg10: tensor<4096x14336xbf16>, %arg11: tensor<14336x4096xbf16>) -> (tensor<2x2048x4096xbf16> {jax.result_info = "result"}) {
    %0 = stablehlo.convert %arg0 : (tensor<2x2048x4096xbf16>) -> tensor<2x2048x4096xf32>
    %1 = stablehlo.multiply %0, %0 : tensor<2x2048x4096xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %2 = stablehlo.reduce(%1 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<2x2048x4096xf32>, tensor<f32>) -> tensor<2x2048xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [0, 1] : (tensor<2x2048xf32>) -> tensor<2x2048x1xf32>
    %cst_0 = stablehlo.constant dense<4.096000e+03> : tensor<f32>
    %4 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<2x2048x1xf32>
    %5 = stablehlo.divide %3, %4 : tensor<2x2048x1xf32>
    %cst_1 = stablehlo.constant dense<9.99999997E-7> : tensor<f32>
    %6 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<2x2048x1xf32>
    %7 = stablehlo.add %5, %6 : tensor<2x2048x1xf32>
    %8 = stablehlo.rsqrt %7 : tensor<2x2048x1xf32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0, 1, 2] : (tensor<2x2048x1xf32>) -> tensor<2x2048x4096xf32>
    %10 = stablehlo.multiply %0, %9 : tensor<2x2048x4096xf32>
    %11 = stablehlo.convert %10 : (tensor<2x2048x4096xf32>) -> tensor<2x2048x4096xbf16>
    %12 = stablehlo.broadcast_in_dim %arg3, dims = [2] : (tensor<4096xbf16>) -> tensor<1x1x4096xbf16>
    %13 = stablehlo.broadcast_in_dim %12, dims = [0, 1, 2] : (tensor<1x1x4096xbf16>) -> tensor<2x2048x4096xbf16>
    %14 = stablehlo.multiply %11, %13 : tensor<2x2048x4096xbf16>
    %15 = stablehlo.dot_general %14, %arg4, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x2048x4096xbf16>, tensor<4096x4096xbf16>) -> tensor<2x2048x4096xbf16>
    %16 = stablehlo.reshape %15 : (tensor<2x2048x4096xbf16>) -> tensor<2x2048x64x64xbf16>
    %17 = stablehlo.transpose %16, dims = [0, 2, 1, 3] : (tensor<2x2048x64x64xbf16>) -> tensor<2x64x2048x64xbf16>
    %18 = stablehlo.broadcast_in_dim %arg1, dims = [2, 3] : (tensor<2048x64xbf16>) -> tensor<1x1x2048x64xbf16>
    %19 = stablehlo.broadcast_in_dim %18, dims = [0, 1, 2, 3] : (tensor<1x1x2048x64xbf16>) -> tensor<2x64x2048x64xbf16>
    %20 = stablehlo.multiply %17, %19 : tensor<2x64x2048x64xbf16>
    %21 = stablehlo.slice %17 [0:2, 0:64, 0:2048, 32:64] : (tensor<2x64x2048x64xbf16>) -> tensor<2x64x2048x32xbf16>
    %22 = stablehlo.negate %21 : tensor<2x64x2048x32xbf16>
    %23 = stablehlo.slice %17 [0:2, 0:64, 0:2048, 0:32] : (tensor<2x64x2048x64xbf16>) -> tensor<2x64x2048x32xbf16>
    %24 = stablehlo.concatenate %22, %23, dim = 3 : (tensor<2x64x2048x32xbf16>, tensor<2x64x2048x32xbf16>) -> tensor<2x64x2048x64xbf16>
    %25 = stablehlo.broadcast_in_dim %arg2, dims = [2, 3] : (tensor<2048x64xbf16>) -> tensor<1x1x2048x64xbf16>
    %26 = stablehlo.broadcast_in_dim %25, dims = [0, 1, 2, 3] : (tensor<1x1x2048x64xbf16>) -> tensor<2x64x2048x64xbf16>
    %27 = stablehlo.multiply %24, %26 : tensor<2x64x2048x64xbf16>
    %28 = stablehlo.add %20, %27 : tensor<2x64x2048x64xbf16>
    %29 = stablehlo.dot_general %14, %arg5, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x2048x4096xbf16>, tensor<4096x1024xbf16>) -> tensor<2x2048x1024xbf16>
    %30 = stablehlo.reshape %29 : (tensor<2x2048x1024xbf16>) -> tensor<2x2048x16x64xbf16>
    %31 = stablehlo.transpose %30, dims = [0, 2, 1, 3] : (tensor<2x2048x16x64xbf16>) -> tensor<2x16x2048x64xbf16>
    %32 = stablehlo.broadcast_in_dim %arg1, dims = [2, 3] : (tensor<2048x64xbf16>) -> tensor<1x1x2048x64xbf16>
    %33 = stablehlo.broadcast_in_dim %32, dims = [0, 1, 2, 3] : (tensor<1x1x2048x64xbf16>) -> tensor<2x16x2048x64xbf16>
    %34 = stablehlo.multiply %31, %33 : tensor<2x16x2048x64xbf16>
    %35 = stablehlo.slice %31 [0:2, 0:16, 0:2048, 32:64] : (tensor<2x16x2048x64xbf16>) -> tensor<2x16x2048x32xbf16>
    %36 = stablehlo.negate %35 : tensor<2x16x2048x32xbf16>
    %37 = stablehlo.slice %31 [0:2, 0:16, 0:2048, 0:32] : (tensor<2x16x2048x64xbf16>) -> tensor<2x16x2048x32xbf16>
    %38 = stablehlo.concatenate %36, %37, dim = 3 : (tensor<2x16x2048x32xbf16>, tensor<2x16x2048x32xbf16>) -> tensor<2x16x2048x64xbf16>
    %39 = stablehlo.broadcast_in_dim %arg2, dims = [2, 3] : (tensor<2048x64xbf16>) -> tensor<1x1x2048x64xbf16>
    %40 = stablehlo.broadcast_in_dim %39, dims = [0, 1, 2, 3] : (tensor<1x1x2048x64xbf16>) -> tensor<2x16x2048x64xbf16>
    %41 = stablehlo.multiply %38, %40 : tensor<2x16x2048x64xbf16>
    %42 = stablehlo.add %34, %41 : tensor<2x16x2048x64xbf16>
    %43 = stablehlo.dot_general %14, %arg6, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x2048x4096xbf16>, tensor<4096x1024xbf16>) -> tensor<2x2048x1024xbf16>
    %44 = stablehlo.reshape %43 : (tensor<2x2048x1024xbf16>) -> tensor<2x2048x16x64xbf16>
    %45 = stablehlo.transpose %44, dims = [0, 2, 1, 3] : (tensor<2x2048x16x64xbf16>) -> tensor<2x16x2048x64xbf16>
    %46 = stablehlo.broadcast_in_dim %42, dims = [0, 1, 3, 4] : (tensor<2x16x2048x64xbf16>) -> tensor<2x16x4x2048x64xbf16>
    %47 = stablehlo.reshape %46 : (tensor<2x16x4x2048x64xbf16>) -> tensor<2x64x2048x64xbf16>
    %48 = stablehlo.broadcast_in_dim %45, dims = [0, 1, 3, 4] : (tensor<2x16x2048x64xbf16>) -> tensor<2x16x4x2048x64xbf16>
    %49 = stablehlo.reshape %48 : (tensor<2x16x4x2048x64xbf16>) -> tensor<2x64x2048x64xbf16>
    %50 = stablehlo.dot_general %28, %47, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<2x64x2048x64xbf16>, tensor<2x64x2048x64xbf16>) -> tensor<2x64x2048x2048xf32>
    %cst_2 = stablehlo.constant dense<1.250000e-01> : tensor<f32>
    %51 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<2x64x2048x2048xf32>
    %52 = stablehlo.multiply %50, %51 : tensor<2x64x2048x2048xf32>
    %c = stablehlo.constant dense<true> : tensor<i1>
    %53 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i1>) -> tensor<2048x2048xi1>
    %54 = call @tril(%53) : (tensor<2048x2048xi1>) -> tensor<2048x2048xi1>
    %cst_3 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %55 = call @_where(%54, %52, %cst_3) : (tensor<2048x2048xi1>, tensor<2x64x2048x2048xf32>, tensor<f32>) -> tensor<2x64x2048x2048xf32>
    %cst_4 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %56 = stablehlo.reduce(%55 init: %cst_4) applies stablehlo.maximum across dimensions = [3] : (tensor<2x64x2048x2048xf32>, tensor<f32>) -> tensor<2x64x2048xf32>
    %cst_5 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %57 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<2x64x2048xf32>
    %58 = stablehlo.maximum %57, %56 : tensor<2x64x2048xf32>
    %59 = stablehlo.broadcast_in_dim %58, dims = [0, 1, 2] : (tensor<2x64x2048xf32>) -> tensor<2x64x2048x1xf32>
    %60 = stablehlo.broadcast_in_dim %59, dims = [0, 1, 2, 3] : (tensor<2x64x2048x1xf32>) -> tensor<2x64x2048x2048xf32>
    %61 = stablehlo.subtract %55, %60 : tensor<2x64x2048x2048xf32>
    %62 = stablehlo.exponential %61 : tensor<2x64x2048x2048xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %63 = stablehlo.reduce(%62 init: %cst_6) applies stablehlo.add across dimensions = [3] : (tensor<2x64x2048x2048xf32>, tensor<f32>) -> tensor<2x64x2048xf32>
    %64 = stablehlo.broadcast_in_dim %63, dims = [0, 1, 2] : (tensor<2x64x2048xf32>) -> tensor<2x64x2048x1xf32>
    %65 = stablehlo.broadcast_in_dim %64, dims = [0, 1, 2, 3] : (tensor<2x64x2048x1xf32>) -> tensor<2x64x2048x2048xf32>
    %66 = stablehlo.divide %62, %65 : tensor<2x64x2048x2048xf32>
    %67 = stablehlo.convert %66 : (tensor<2x64x2048x2048xf32>) -> tensor<2x64x2048x2048xbf16>
    %68 = stablehlo.dot_general %67, %49, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [2], precision = [DEFAULT, DEFAULT] : (tensor<2x64x2048x2048xbf16>, tensor<2x64x2048x64xbf16>) -> tensor<2x64x2048x64xbf16>
    %69 = stablehlo.transpose %68, dims = [0, 2, 1, 3] : (tensor<2x64x2048x64xbf16>) -> tensor<2x2048x64x64xbf16>
    %70 = stablehlo.reshape %69 : (tensor<2x2048x64x64xbf16>) -> tensor<2x2048x4096xbf16>
    %71 = stablehlo.dot_general %70, %arg7, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x2048x4096xbf16>, tensor<4096x4096xbf16>) -> tensor<2x2048x4096xbf16>
    %72 = stablehlo.add %arg0, %71 : tensor<2x2048x4096xbf16>
    %73 = stablehlo.convert %72 : (tensor<2x2048x4096xbf16>) -> tensor<2x2048x4096xf32>
    %74 = stablehlo.multiply %73, %73 : tensor<2x2048x4096xf32>
    %cst_7 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %75 = stablehlo.reduce(%74 init: %cst_7) applies stablehlo.add across dimensions = [2] : (tensor<2x2048x4096xf32>, tensor<f32>) -> tensor<2x2048xf32>
    %76 = stablehlo.broadcast_in_dim %75, dims = [0, 1] : (tensor<2x2048xf32>) -> tensor<2x2048x1xf32>
    %cst_8 = stablehlo.constant dense<4.096000e+03> : tensor<f32>
    %77 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<2x2048x1xf32>
    %78 = stablehlo.divide %76, %77 : tensor<2x2048x1xf32>
    %cst_9 = stablehlo.constant dense<9.99999997E-7> : tensor<f32>
    %79 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<2x2048x1xf32>
    %80 = stablehlo.add %78, %79 : tensor<2x2048x1xf32>
    %81 = stablehlo.rsqrt %80 : tensor<2x2048x1xf32>
    %82 = stablehlo.broadcast_in_dim %81, dims = [0, 1, 2] : (tensor<2x2048x1xf32>) -> tensor<2x2048x4096xf32>
    %83 = stablehlo.multiply %73, %82 : tensor<2x2048x4096xf32>
    %84 = stablehlo.convert %83 : (tensor<2x2048x4096xf32>) -> tensor<2x2048x4096xbf16>
    %85 = stablehlo.broadcast_in_dim %arg8, dims = [2] : (tensor<4096xbf16>) -> tensor<1x1x4096xbf16>
    %86 = stablehlo.broadcast_in_dim %85, dims = [0, 1, 2] : (tensor<1x1x4096xbf16>) -> tensor<2x2048x4096xbf16>
    %87 = stablehlo.multiply %84, %86 : tensor<2x2048x4096xbf16>
    %88 = stablehlo.dot_general %87, %arg9, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x2048x4096xbf16>, tensor<4096x14336xbf16>) -> tensor<2x2048x14336xbf16>
    %89 = call @silu(%88) : (tensor<2x2048x14336xbf16>) -> tensor<2x2048x14336xbf16>
    %90 = stablehlo.dot_general %87, %arg10, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x2048x4096xbf16>, tensor<4096x14336xbf16>) -> tensor<2x2048x14336xbf16>
    %91 = stablehlo.multiply %89, %90 : tensor<2x2048x14336xbf16>
    %92 = stablehlo.dot_general %91, %arg11, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x2048x14336xbf16>, tensor<14336x4096xbf16>) -> tensor<2x2048x4096xbf16>
    %93 = stablehlo.add %72, %92 : tensor<2x2048x4096xbf16>
    return %93 : tensor<2x2048x4096xbf16>
  }
  func.func private @tril(%arg0: tensor<2048x2048xi1>) -> tensor<2048x2048xi1> {
    %0 = stablehlo.iota dim = 0 : tensor<2048x2048xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<2048x2048xi32>
    %2 = stablehlo.add %0, %1 : tensor<2048x2048xi32>
    %3 = stablehlo.iota dim = 1 : tensor<2048x2048xi32>
    %4 = stablehlo.compare GE, %2, %3, SIGNED : (tensor<2048x2048xi32>, tensor<2048x2048xi32>) -> tensor<2048x2048xi1>
    %c_0 = stablehlo.constant dense<false> : tensor<i1>
    %5 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i1>) -> tensor<2048x2048xi1>
    %6 = stablehlo.select %4, %arg0, %5 : tensor<2048x2048xi1>, tensor<2048x2048xi1>
    return %6 : tensor<2048x2048xi1>
  }
  func.func private @_where(%arg0: tensor<2048x2048xi1>, %arg1: tensor<2x64x2048x2048xf32>, %arg2: tensor<f32>) -> tensor<2x64x2048x2048xf32> {
    %0 = stablehlo.convert %arg2 : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %arg0, dims = [2, 3] : (tensor<2048x2048xi1>) -> tensor<2x64x2048x2048xi1>
    %2 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<2x64x2048x2048xf32>
    %3 = stablehlo.select %1, %arg1, %2 : tensor<2x64x2048x2048xi1>, tensor<2x64x2048x2048xf32>
    return %3 : tensor<2x64x2048x2048xf32>
  }
  func.func private @silu(%arg0: tensor<2x2048x14336xbf16>) -> tensor<2x2048x14336xbf16> {
    %0 = stablehlo.negate %arg0 : tensor<2x2048x14336xbf16>
    %1 = stablehlo.exponential %0 : tensor<2x2048x14336xbf16>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<bf16>
    %2 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<bf16>) -> tensor<2x2048x14336xbf16>
    %3 = stablehlo.add %2, %1 : tensor<2x2048x14336xbf16>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<bf16>
    %4 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<bf16>) -> tensor<2x2048x14336xbf16>
    %5 = stablehlo.divide %4, %3 : tensor<2x2048x14336xbf16>
    %6 = stablehlo.multiply %arg0, %5 : tensor<2x2048x14336xbf16>
    return %6 : tensor<2x2048x14336xbf16>
  }
}
