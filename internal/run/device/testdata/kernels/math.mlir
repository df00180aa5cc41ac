// Math from the vendor's library, and printing.
func.func @kernel(%x: f32, %y: f64) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c1, %ny = %c1, %nz = %c1) {
    %root = math.sqrt %x : f32
    %power = math.exp %x : f32
    %sine = math.sin %y : f64
    %slope = math.tanh %x : f32
    %count = arith.index_cast %nx : index to i32
    gpu.printf "%.3f %.3f %.6f %.3f from %d thread\n", %root, %power, %sine, %slope, %count : f32, f32, f64, f32, i32
    gpu.terminator
  }
  return
}

func.func @main() {
  %x = arith.constant 2.0 : f32
  %y = arith.constant 1.0 : f64
  call @kernel(%x, %y) : (f32, f64) -> ()
  return
}
