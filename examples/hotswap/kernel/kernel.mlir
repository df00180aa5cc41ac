// Applies the library's activation function to each element.
func.func private @activation(f32) -> f32

func.func @apply(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) (%v: f32, %unused: f32) {
    %a = func.call @activation(%v) : (f32) -> f32
    linalg.yield %a : f32
  }
  return %y : tensor<?xf32>
}
