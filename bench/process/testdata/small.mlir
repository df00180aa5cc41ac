func.func @main() -> f32 {
  %zero = arith.constant 0.0 : f32
  %c5 = arith.constant 5 : index
  %c9 = arith.constant 9 : index
  %a = tensor.generate {
  ^bb0(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    %int = arith.index_cast %sum : index to i32
    %float = arith.sitofp %int : i32 to f32
    tensor.yield %float : f32
  } : tensor<64x64xf32>
  %empty = tensor.empty() : tensor<64x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<64x64xf32>) -> tensor<64x64xf32>
  %product = linalg.matmul ins(%a, %a : tensor<64x64xf32>, tensor<64x64xf32>)
                           outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  %element = tensor.extract %product[%c5, %c9] : tensor<64x64xf32>
  return %element : f32
}
