// Whole programs for the tuner. Each CHECK counts the kernels that a function is left with.

!m = tensor<40x40xf32>
!d = tensor<?x?xf32>
#same = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// CHECK-LABEL: func @chain
// CHECK: llvm.call @mlirjit.tuned
func.func @chain(%a: !m, %bias: tensor<40xf32>) -> !m {
  %room = tensor.empty() : !m
  %half = arith.constant dense<0.5> : !m
  %t = linalg.transpose ins(%a : !m) outs(%room : !m) permutation = [1, 0]
  %b = linalg.broadcast ins(%bias : tensor<40xf32>) outs(%room : !m) dimensions = [0]
  %sum = linalg.add ins(%t, %b : !m, !m) outs(%room : !m) -> !m
  %product = linalg.mul ins(%sum, %b : !m, !m) outs(%sum : !m) -> !m
  %positive = arith.cmpf ogt, %product, %half : !m
  %r = arith.select %positive, %a, %half : tensor<40x40xi1>, !m
  return %r : !m
}

// An argument that is also the destination is not copied first.
// CHECK-LABEL: func @arithmetic
// CHECK: llvm.call @mlirjit.tuned
func.func @arithmetic(%a: tensor<600x600xf32>) -> tensor<600x600xf32> {
  %square = arith.mulf %a, %a : tensor<600x600xf32>
  %r = arith.addf %square, %a : tensor<600x600xf32>
  return %r : tensor<600x600xf32>
}

// CHECK-LABEL: func @dynamic_chain
// CHECK: llvm.call @mlirjit.tuned
func.func @dynamic_chain(%a: !d, %b: !d) -> !d {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : !d
  %n = tensor.dim %a, %c1 : !d
  %room = tensor.empty(%m, %n) : !d
  %sum = linalg.add ins(%a, %b : !d, !d) outs(%room : !d) -> !d
  %rows = tensor.dim %sum, %c0 : !d
  %more = tensor.empty(%rows, %n) : !d
  %r = linalg.square ins(%sum : !d) outs(%more : !d) -> !d
  return %r : !d
}

// A transpose joins a matmul, and arithmetic does not.
// CHECK-LABEL: func @layer
// CHECK-COUNT-3: llvm.call @mlirjit.tuned
func.func @layer(%x: !m, %w: !m) -> !m {
  %room = tensor.empty() : !m
  %zero = arith.constant dense<0.0> : !m
  %squares = linalg.square ins(%x : !m) outs(%room : !m) -> !m
  %t = linalg.transpose ins(%w : !m) outs(%room : !m) permutation = [1, 0]
  %product = linalg.matmul ins(%squares, %t : !m, !m) outs(%zero : !m) -> !m
  %r = linalg.max ins(%product, %zero : !m, !m) outs(%room : !m) -> !m
  return %r : !m
}

// CHECK-LABEL: func @shared_result
// CHECK-COUNT-2: llvm.call @mlirjit.tuned
func.func @shared_result(%a: !m) -> (!m, !m) {
  %room = tensor.empty() : !m
  %squares = linalg.square ins(%a : !m) outs(%room : !m) -> !m
  %t = linalg.transpose ins(%squares : !m) outs(%room : !m) permutation = [1, 0]
  %r = linalg.sub ins(%squares, %t : !m, !m) outs(%room : !m) -> !m
  return %squares, %r : !m, !m
}

// CHECK-LABEL: func @argmax
// CHECK: llvm.call @mlirjit.tuned
func.func @argmax(%a: !m, %scale: tensor<f32>, %start: tensor<40xf32>) -> (tensor<40xf32>, tensor<40xf32>) {
  %room = tensor.empty() : !m
  %s = tensor.extract %scale[] : tensor<f32>
  %ramp = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]} ins(%a : !m) outs(%room : !m) {
  ^body(%x: f32, %unused: f32):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %f = arith.sitofp %n : i32 to f32
    %y = math.fma %x, %s, %f : f32
    linalg.yield %y : f32
  } -> !m
  %t = linalg.transpose ins(%ramp : !m) outs(%room : !m) permutation = [1, 0]
  %r:2 = linalg.generic {indexing_maps = [#same, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%t : !m) outs(%start, %start : tensor<40xf32>, tensor<40xf32>) {
  ^body(%x: f32, %best: f32, %place: f32):
    %j = linalg.index 1 : index
    %n = arith.index_castui %j : index to i64
    %f = arith.uitofp %n : i64 to f32
    %better = arith.cmpf ogt, %x, %best : f32
    %newBest = arith.select %better, %x, %best : f32
    %newPlace = arith.select %better, %f, %place : f32
    linalg.yield %newBest, %newPlace : f32, f32
  } -> (tensor<40xf32>, tensor<40xf32>)
  return %r#0, %r#1 : tensor<40xf32>, tensor<40xf32>
}

// CHECK-LABEL: func @narrow_types
// CHECK-COUNT-3: llvm.call @mlirjit.tuned
func.func @narrow_types(%a: !m, %b: !m) -> (!m, !m) {
  %less = arith.cmpf olt, %a, %b : !m
  %x = arith.truncf %a : !m to tensor<40x40xf16>
  %y = arith.truncf %b : !m to tensor<40x40xbf16>
  %xx = arith.mulf %x, %x : tensor<40x40xf16>
  %yy = arith.addf %y, %y : tensor<40x40xbf16>
  %u = arith.extf %xx : tensor<40x40xf16> to !m
  %v = arith.extf %yy : tensor<40x40xbf16> to !m
  %r = arith.select %less, %u, %v : tensor<40x40xi1>, !m
  %s = arith.select %less, %b, %a : tensor<40x40xi1>, !m
  return %r, %s : !m, !m
}

// A pad is a fill and a copy.
// CHECK-LABEL: func @network
// CHECK-COUNT-4: llvm.call @mlirjit.tuned
func.func @network(%image: tensor<1x12x12x8xf32>, %filter: tensor<3x3x8x20xf32>) -> tensor<1x6x6x20xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^body(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x12x12x8xf32> to tensor<1x14x14x8xf32>
  %sums = arith.constant dense<0.0> : tensor<1x12x12x20xf32>
  %features = linalg.conv_2d_nhwc_hwcf ins(%padded, %filter : tensor<1x14x14x8xf32>, tensor<3x3x8x20xf32>)
      outs(%sums : tensor<1x12x12x20xf32>) -> tensor<1x12x12x20xf32>
  %window = tensor.empty() : tensor<2x2xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<1x6x6x20xf32>
  %r = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>} ins(%features, %window : tensor<1x12x12x20xf32>, tensor<2x2xf32>)
      outs(%lowest : tensor<1x6x6x20xf32>) -> tensor<1x6x6x20xf32>
  return %r : tensor<1x6x6x20xf32>
}

// CHECK-LABEL: func @reversed
// CHECK: llvm.call @mlirjit.tuned
func.func @reversed(%a: !m) -> !m {
  %room = tensor.empty() : !m
  %squares = linalg.square ins(%a : !m) outs(%room : !m) -> !m
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, 39 - j)>, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a : !m) outs(%squares : !m) {
  ^body(%x: f32, %old: f32):
    %y = arith.subf %old, %x : f32
    linalg.yield %y : f32
  } -> !m
  return %r : !m
}

// Fused, the first column would read %a at i alone, which is only for a tensor as long as the loop.
// CHECK-LABEL: func @column_of_windows
// CHECK-COUNT-2: llvm.call @mlirjit.tuned
func.func @column_of_windows(%a: tensor<2003xf32>) -> tensor<2000xf32> {
  %room = tensor.empty() : tensor<2000x4xf32>
  %windows = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i + j)>, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<2003xf32>) outs(%room : tensor<2000x4xf32>) {
  ^body(%x: f32, %unused: f32):
    linalg.yield %x : f32
  } -> tensor<2000x4xf32>
  %column = tensor.empty() : tensor<2000xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, 0)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%windows : tensor<2000x4xf32>) outs(%column : tensor<2000xf32>) {
  ^body(%x: f32, %unused: f32):
    linalg.yield %x : f32
  } -> tensor<2000xf32>
  return %r : tensor<2000xf32>
}

// CHECK-LABEL: func @mask_of_bf16
// CHECK: llvm.call @mlirjit.tuned
func.func @mask_of_bf16(%a: !m) -> !m {
  %r = linalg.map ins(%a : !m) outs(%a : !m) (%x: f32, %unused: f32) {
    %zero = arith.constant 0.0 : bf16
    %narrow = arith.truncf %x : f32 to bf16
    %less = arith.cmpf olt, %narrow, %zero : bf16
    %mask = arith.extsi %less : i1 to i16
    %bits = arith.bitcast %narrow : bf16 to i16
    %kept = arith.andi %bits, %mask : i16
    %y = arith.uitofp %kept : i16 to f32
    linalg.yield %y : f32
  }
  return %r : !m
}

// CHECK-LABEL: func @functions
// CHECK: llvm.call @mlirjit.tuned
func.func @functions(%a: !m) -> (!m, !m, !m) {
  %r:3 = linalg.generic {indexing_maps = [#same, #same, #same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a : !m) outs(%a, %a, %a : !m, !m, !m) {
  ^body(%x: f32, %u: f32, %v: f32, %w: f32):
    %three = arith.constant 3 : i32
    %hundred = arith.constant 100.0 : f32
    %sin = math.sin %x : f32
    %atan = math.atan2 %sin, %x : f32
    %erf = math.erf %atan : f32
    %exp = math.exp %erf : f32
    %pow = math.powf %exp, %x : f32
    %root = math.rsqrt %pow : f32
    %rest = arith.remf %hundred, %root : f32
    %scaled = arith.mulf %x, %hundred : f32
    %n = arith.fptosi %scaled : f32 to i32
    %third = arith.floordivsi %n, %three : i32
    %cube = math.ipowi %third, %three : i32
    %zeros = math.ctlz %cube : i32
    %count = arith.uitofp %zeros : i32 to f32
    %half = arith.truncf %x : f32 to f16
    %tanh = math.tanh %half : f16
    %wide = arith.extf %tanh : f16 to f32
    linalg.yield %rest, %count, %wide : f32, f32, f32
  } -> (!m, !m, !m)
  return %r#0, %r#1, %r#2 : !m, !m, !m
}

// CHECK-LABEL: func @tiny
func.func @tiny(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}
