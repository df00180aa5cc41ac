// A two-layer network, relu(x · w1 + b1) · w2 + b2, on a batch of any size.

func.func @net(%x: tensor<?x16xf32>, %w1: tensor<16x32xf32>, %b1: tensor<32xf32>,
               %w2: tensor<32x4xf32>, %b2: tensor<4xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %batch = tensor.dim %x, %c0 : tensor<?x16xf32>

  %wide = tensor.empty(%batch) : tensor<?x32xf32>
  %bias1 = linalg.broadcast ins(%b1 : tensor<32xf32>) outs(%wide : tensor<?x32xf32>) dimensions = [0]
  %sums = linalg.matmul ins(%x, %w1 : tensor<?x16xf32>, tensor<16x32xf32>)
                        outs(%bias1 : tensor<?x32xf32>) -> tensor<?x32xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%wide : tensor<?x32xf32>) -> tensor<?x32xf32>
  %hidden = arith.maximumf %sums, %zeros : tensor<?x32xf32>

  %narrow = tensor.empty(%batch) : tensor<?x4xf32>
  %bias2 = linalg.broadcast ins(%b2 : tensor<4xf32>) outs(%narrow : tensor<?x4xf32>) dimensions = [0]
  %y = linalg.matmul ins(%hidden, %w2 : tensor<?x32xf32>, tensor<32x4xf32>)
                     outs(%bias2 : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}
