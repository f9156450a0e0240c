module @jit_block attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16x1024x768xbf16>, %arg1: tensor<768xbf16>, %arg2: tensor<768xbf16>, %arg3: tensor<768x2304xbf16>, %arg4: tensor<768x768xbf16>, %arg5: tensor<768xbf16>, %arg6: tensor<768xbf16>, %arg7: tensor<768x3072xbf16>, %arg8: tensor<3072xbf16>, %arg9: tensor<3072x768xbf16>) -> (tensor<16x1024x768xbf16> {jax.result_info = "result"}) {
    %0 = stablehlo.convert %arg0 : (tensor<16x1024x768xbf16>) -> tensor<16x1024x768xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<16x1024x768xf32>, tensor<f32>) -> tensor<16x1024xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<16x1024xf32>) -> tensor<16x1024x1xf32>
    %cst_0 = stablehlo.constant dense<7.680000e+02> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<16x1024x1xf32>
    %4 = stablehlo.divide %2, %3 : tensor<16x1024x1xf32>
    %5 = stablehlo.convert %4 : (tensor<16x1024x1xf32>) -> tensor<16x1024x1xbf16>
    %6 = stablehlo.broadcast_in_dim %5, dims = [0, 1, 2] : (tensor<16x1024x1xbf16>) -> tensor<16x1024x768xbf16>
    %7 = stablehlo.subtract %arg0, %6 : tensor<16x1024x768xbf16>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %8 = call @_var(%arg0, %c) : (tensor<16x1024x768xbf16>, tensor<i32>) -> tensor<16x1024x1xbf16>
    %cst_1 = stablehlo.constant dense<1.001360e-05> : tensor<bf16>
    %9 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<bf16>) -> tensor<16x1024x1xbf16>
    %10 = stablehlo.add %8, %9 : tensor<16x1024x1xbf16>
    %11 = stablehlo.rsqrt %10 : tensor<16x1024x1xbf16>
    %12 = stablehlo.broadcast_in_dim %11, dims = [0, 1, 2] : (tensor<16x1024x1xbf16>) -> tensor<16x1024x768xbf16>
    %13 = stablehlo.multiply %7, %12 : tensor<16x1024x768xbf16>
    %14 = stablehlo.broadcast_in_dim %arg1, dims = [2] : (tensor<768xbf16>) -> tensor<1x1x768xbf16>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1, 2] : (tensor<1x1x768xbf16>) -> tensor<16x1024x768xbf16>
    %16 = stablehlo.multiply %13, %15 : tensor<16x1024x768xbf16>
    %17 = stablehlo.broadcast_in_dim %arg2, dims = [2] : (tensor<768xbf16>) -> tensor<1x1x768xbf16>
    %18 = stablehlo.broadcast_in_dim %17, dims = [0, 1, 2] : (tensor<1x1x768xbf16>) -> tensor<16x1024x768xbf16>
    %19 = stablehlo.add %16, %18 : tensor<16x1024x768xbf16>
    %20 = stablehlo.dot_general %19, %arg3, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<16x1024x768xbf16>, tensor<768x2304xbf16>) -> tensor<16x1024x2304xbf16>
    %21 = stablehlo.slice %20 [0:16, 0:1024, 0:768] : (tensor<16x1024x2304xbf16>) -> tensor<16x1024x768xbf16>
    %22 = stablehlo.reshape %21 : (tensor<16x1024x768xbf16>) -> tensor<16x1024x12x64xbf16>
    %23 = stablehlo.transpose %22, dims = [0, 2, 1, 3] : (tensor<16x1024x12x64xbf16>) -> tensor<16x12x1024x64xbf16>
    %24 = stablehlo.slice %20 [0:16, 0:1024, 768:1536] : (tensor<16x1024x2304xbf16>) -> tensor<16x1024x768xbf16>
    %25 = stablehlo.reshape %24 : (tensor<16x1024x768xbf16>) -> tensor<16x1024x12x64xbf16>
    %26 = stablehlo.transpose %25, dims = [0, 2, 1, 3] : (tensor<16x1024x12x64xbf16>) -> tensor<16x12x1024x64xbf16>
    %27 = stablehlo.slice %20 [0:16, 0:1024, 1536:2304] : (tensor<16x1024x2304xbf16>) -> tensor<16x1024x768xbf16>
    %28 = stablehlo.reshape %27 : (tensor<16x1024x768xbf16>) -> tensor<16x1024x12x64xbf16>
    %29 = stablehlo.transpose %28, dims = [0, 2, 1, 3] : (tensor<16x1024x12x64xbf16>) -> tensor<16x12x1024x64xbf16>
    %30 = stablehlo.broadcast_in_dim %26, dims = [0, 1, 3, 4] : (tensor<16x12x1024x64xbf16>) -> tensor<16x12x1x1024x64xbf16>
    %31 = stablehlo.reshape %30 : (tensor<16x12x1x1024x64xbf16>) -> tensor<16x12x1024x64xbf16>
    %32 = stablehlo.broadcast_in_dim %29, dims = [0, 1, 3, 4] : (tensor<16x12x1024x64xbf16>) -> tensor<16x12x1x1024x64xbf16>
    %33 = stablehlo.reshape %32 : (tensor<16x12x1x1024x64xbf16>) -> tensor<16x12x1024x64xbf16>
    %34 = stablehlo.dot_general %23, %31, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [3], precision = [DEFAULT, DEFAULT] : (tensor<16x12x1024x64xbf16>, tensor<16x12x1024x64xbf16>) -> tensor<16x12x1024x1024xf32>
    %cst_2 = stablehlo.constant dense<1.250000e-01> : tensor<f32>
    %35 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<16x12x1024x1024xf32>
    %36 = stablehlo.multiply %34, %35 : tensor<16x12x1024x1024xf32>
    %c_3 = stablehlo.constant dense<true> : tensor<i1>
    %37 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<i1>) -> tensor<1024x1024xi1>
    %38 = call @tril(%37) : (tensor<1024x1024xi1>) -> tensor<1024x1024xi1>
    %cst_4 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %39 = call @_where_0(%38, %36, %cst_4) : (tensor<1024x1024xi1>, tensor<16x12x1024x1024xf32>, tensor<f32>) -> tensor<16x12x1024x1024xf32>
    %cst_5 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %40 = stablehlo.reduce(%39 init: %cst_5) applies stablehlo.maximum across dimensions = [3] : (tensor<16x12x1024x1024xf32>, tensor<f32>) -> tensor<16x12x1024xf32>
    %cst_6 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %41 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<16x12x1024xf32>
    %42 = stablehlo.maximum %41, %40 : tensor<16x12x1024xf32>
    %43 = stablehlo.broadcast_in_dim %42, dims = [0, 1, 2] : (tensor<16x12x1024xf32>) -> tensor<16x12x1024x1xf32>
    %44 = stablehlo.broadcast_in_dim %43, dims = [0, 1, 2, 3] : (tensor<16x12x1024x1xf32>) -> tensor<16x12x1024x1024xf32>
    %45 = stablehlo.subtract %39, %44 : tensor<16x12x1024x1024xf32>
    %46 = stablehlo.exponential %45 : tensor<16x12x1024x1024xf32>
    %cst_7 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %47 = stablehlo.reduce(%46 init: %cst_7) applies stablehlo.add across dimensions = [3] : (tensor<16x12x1024x1024xf32>, tensor<f32>) -> tensor<16x12x1024xf32>
    %48 = stablehlo.broadcast_in_dim %47, dims = [0, 1, 2] : (tensor<16x12x1024xf32>) -> tensor<16x12x1024x1xf32>
    %49 = stablehlo.broadcast_in_dim %48, dims = [0, 1, 2, 3] : (tensor<16x12x1024x1xf32>) -> tensor<16x12x1024x1024xf32>
    %50 = stablehlo.divide %46, %49 : tensor<16x12x1024x1024xf32>
    %51 = stablehlo.convert %50 : (tensor<16x12x1024x1024xf32>) -> tensor<16x12x1024x1024xbf16>
    %52 = stablehlo.dot_general %51, %33, batching_dims = [0, 1] x [0, 1], contracting_dims = [3] x [2], precision = [DEFAULT, DEFAULT] : (tensor<16x12x1024x1024xbf16>, tensor<16x12x1024x64xbf16>) -> tensor<16x12x1024x64xbf16>
    %53 = stablehlo.transpose %52, dims = [0, 2, 1, 3] : (tensor<16x12x1024x64xbf16>) -> tensor<16x1024x12x64xbf16>
    %54 = stablehlo.reshape %53 : (tensor<16x1024x12x64xbf16>) -> tensor<16x1024x768xbf16>
    %55 = stablehlo.dot_general %54, %arg4, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<16x1024x768xbf16>, tensor<768x768xbf16>) -> tensor<16x1024x768xbf16>
    %56 = stablehlo.add %arg0, %55 : tensor<16x1024x768xbf16>
    %57 = stablehlo.convert %56 : (tensor<16x1024x768xbf16>) -> tensor<16x1024x768xf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %58 = stablehlo.reduce(%57 init: %cst_8) applies stablehlo.add across dimensions = [2] : (tensor<16x1024x768xf32>, tensor<f32>) -> tensor<16x1024xf32>
    %59 = stablehlo.broadcast_in_dim %58, dims = [0, 1] : (tensor<16x1024xf32>) -> tensor<16x1024x1xf32>
    %cst_9 = stablehlo.constant dense<7.680000e+02> : tensor<f32>
    %60 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<16x1024x1xf32>
    %61 = stablehlo.divide %59, %60 : tensor<16x1024x1xf32>
    %62 = stablehlo.convert %61 : (tensor<16x1024x1xf32>) -> tensor<16x1024x1xbf16>
    %63 = stablehlo.broadcast_in_dim %62, dims = [0, 1, 2] : (tensor<16x1024x1xbf16>) -> tensor<16x1024x768xbf16>
    %64 = stablehlo.subtract %56, %63 : tensor<16x1024x768xbf16>
    %c_10 = stablehlo.constant dense<0> : tensor<i32>
    %65 = call @_var(%56, %c_10) : (tensor<16x1024x768xbf16>, tensor<i32>) -> tensor<16x1024x1xbf16>
    %cst_11 = stablehlo.constant dense<1.001360e-05> : tensor<bf16>
    %66 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<bf16>) -> tensor<16x1024x1xbf16>
    %67 = stablehlo.add %65, %66 : tensor<16x1024x1xbf16>
    %68 = stablehlo.rsqrt %67 : tensor<16x1024x1xbf16>
    %69 = stablehlo.broadcast_in_dim %68, dims = [0, 1, 2] : (tensor<16x1024x1xbf16>) -> tensor<16x1024x768xbf16>
    %70 = stablehlo.multiply %64, %69 : tensor<16x1024x768xbf16>
    %71 = stablehlo.broadcast_in_dim %arg5, dims = [2] : (tensor<768xbf16>) -> tensor<1x1x768xbf16>
    %72 = stablehlo.broadcast_in_dim %71, dims = [0, 1, 2] : (tensor<1x1x768xbf16>) -> tensor<16x1024x768xbf16>
    %73 = stablehlo.multiply %70, %72 : tensor<16x1024x768xbf16>
    %74 = stablehlo.broadcast_in_dim %arg6, dims = [2] : (tensor<768xbf16>) -> tensor<1x1x768xbf16>
    %75 = stablehlo.broadcast_in_dim %74, dims = [0, 1, 2] : (tensor<1x1x768xbf16>) -> tensor<16x1024x768xbf16>
    %76 = stablehlo.add %73, %75 : tensor<16x1024x768xbf16>
    %77 = stablehlo.dot_general %76, %arg7, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<16x1024x768xbf16>, tensor<768x3072xbf16>) -> tensor<16x1024x3072xbf16>
    %78 = stablehlo.broadcast_in_dim %arg8, dims = [2] : (tensor<3072xbf16>) -> tensor<1x1x3072xbf16>
    %79 = stablehlo.broadcast_in_dim %78, dims = [0, 1, 2] : (tensor<1x1x3072xbf16>) -> tensor<16x1024x3072xbf16>
    %80 = stablehlo.add %77, %79 : tensor<16x1024x3072xbf16>
    %81 = stablehlo.multiply %80, %80 : tensor<16x1024x3072xbf16>
    %82 = stablehlo.multiply %81, %80 : tensor<16x1024x3072xbf16>
    %cst_12 = stablehlo.constant dense<4.467770e-02> : tensor<bf16>
    %83 = stablehlo.broadcast_in_dim %cst_12, dims = [] : (tensor<bf16>) -> tensor<16x1024x3072xbf16>
    %84 = stablehlo.multiply %83, %82 : tensor<16x1024x3072xbf16>
    %85 = stablehlo.add %80, %84 : tensor<16x1024x3072xbf16>
    %cst_13 = stablehlo.constant dense<7.968750e-01> : tensor<bf16>
    %86 = stablehlo.broadcast_in_dim %cst_13, dims = [] : (tensor<bf16>) -> tensor<16x1024x3072xbf16>
    %87 = stablehlo.multiply %86, %85 : tensor<16x1024x3072xbf16>
    %88 = stablehlo.tanh %87 : tensor<16x1024x3072xbf16>
    %cst_14 = stablehlo.constant dense<1.000000e+00> : tensor<bf16>
    %89 = stablehlo.broadcast_in_dim %cst_14, dims = [] : (tensor<bf16>) -> tensor<16x1024x3072xbf16>
    %90 = stablehlo.add %89, %88 : tensor<16x1024x3072xbf16>
    %cst_15 = stablehlo.constant dense<5.000000e-01> : tensor<bf16>
    %91 = stablehlo.broadcast_in_dim %cst_15, dims = [] : (tensor<bf16>) -> tensor<16x1024x3072xbf16>
    %92 = stablehlo.multiply %91, %90 : tensor<16x1024x3072xbf16>
    %93 = stablehlo.multiply %80, %92 : tensor<16x1024x3072xbf16>
    %94 = stablehlo.dot_general %93, %arg9, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<16x1024x3072xbf16>, tensor<3072x768xbf16>) -> tensor<16x1024x768xbf16>
    %95 = stablehlo.add %56, %94 : tensor<16x1024x768xbf16>
    return %95 : tensor<16x1024x768xbf16>
  }
  func.func private @_var(%arg0: tensor<16x1024x768xbf16>, %arg1: tensor<i32>) -> tensor<16x1024x1xbf16> {
    %0 = stablehlo.convert %arg0 : (tensor<16x1024x768xbf16>) -> tensor<16x1024x768xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [2] : (tensor<16x1024x768xf32>, tensor<f32>) -> tensor<16x1024xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<16x1024xf32>) -> tensor<16x1024x1xf32>
    %cst_0 = stablehlo.constant dense<7.680000e+02> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<16x1024x1xf32>
    %4 = stablehlo.divide %2, %3 : tensor<16x1024x1xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [0, 1, 2] : (tensor<16x1024x1xf32>) -> tensor<16x1024x768xf32>
    %6 = stablehlo.subtract %0, %5 : tensor<16x1024x768xf32>
    %7 = chlo.square %6 : tensor<16x1024x768xf32> -> tensor<16x1024x768xf32>
    %8 = stablehlo.convert %arg1 : (tensor<i32>) -> tensor<f32>
    %cst_1 = stablehlo.constant dense<7.680000e+02> : tensor<f32>
    %9 = stablehlo.subtract %cst_1, %8 : tensor<f32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %10 = stablehlo.reduce(%7 init: %cst_2) applies stablehlo.add across dimensions = [2] : (tensor<16x1024x768xf32>, tensor<f32>) -> tensor<16x1024xf32>
    %11 = stablehlo.broadcast_in_dim %10, dims = [0, 1] : (tensor<16x1024xf32>) -> tensor<16x1024x1xf32>
    %12 = stablehlo.broadcast_in_dim %9, dims = [] : (tensor<f32>) -> tensor<16x1024x1xf32>
    %13 = stablehlo.divide %11, %12 : tensor<16x1024x1xf32>
    %14 = stablehlo.convert %13 : (tensor<16x1024x1xf32>) -> tensor<16x1024x1xbf16>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %15 = stablehlo.compare GT, %9, %cst_3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %cst_4 = stablehlo.constant dense<0x7FC00000> : tensor<f32>
    %16 = call @_where(%15, %14, %cst_4) : (tensor<i1>, tensor<16x1024x1xbf16>, tensor<f32>) -> tensor<16x1024x1xbf16>
    return %16 : tensor<16x1024x1xbf16>
  }
  func.func private @_where(%arg0: tensor<i1>, %arg1: tensor<16x1024x1xbf16>, %arg2: tensor<f32>) -> tensor<16x1024x1xbf16> {
    %0 = stablehlo.convert %arg2 : (tensor<f32>) -> tensor<bf16>
    %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<bf16>) -> tensor<16x1024x1xbf16>
    %2 = stablehlo.select %arg0, %arg1, %1 : tensor<i1>, tensor<16x1024x1xbf16>
    return %2 : tensor<16x1024x1xbf16>
  }
  func.func private @tril(%arg0: tensor<1024x1024xi1>) -> tensor<1024x1024xi1> {
    %0 = stablehlo.iota dim = 0 : tensor<1024x1024xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<1024x1024xi32>
    %2 = stablehlo.add %0, %1 : tensor<1024x1024xi32>
    %3 = stablehlo.iota dim = 1 : tensor<1024x1024xi32>
    %4 = stablehlo.compare GE, %2, %3, SIGNED : (tensor<1024x1024xi32>, tensor<1024x1024xi32>) -> tensor<1024x1024xi1>
    %c_0 = stablehlo.constant dense<false> : tensor<i1>
    %5 = stablehlo.broadcast_in_dim %c_0, dims = [] : (tensor<i1>) -> tensor<1024x1024xi1>
    %6 = stablehlo.select %4, %arg0, %5 : tensor<1024x1024xi1>, tensor<1024x1024xi1>
    return %6 : tensor<1024x1024xi1>
  }
  func.func private @_where_0(%arg0: tensor<1024x1024xi1>, %arg1: tensor<16x12x1024x1024xf32>, %arg2: tensor<f32>) -> tensor<16x12x1024x1024xf32> {
    %0 = stablehlo.convert %arg2 : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %arg0, dims = [2, 3] : (tensor<1024x1024xi1>) -> tensor<16x12x1024x1024xi1>
    %2 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<16x12x1024x1024xf32>
    %3 = stablehlo.select %1, %arg1, %2 : tensor<16x12x1024x1024xi1>, tensor<16x12x1024x1024xf32>
    return %3 : tensor<16x12x1024x1024xf32>
  }
}
