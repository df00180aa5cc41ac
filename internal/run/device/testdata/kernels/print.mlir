// Each argument is converted to what its conversion reads.
func.func private @printf(i32) -> f64
func.func @main() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c1, %ny = %c1, %nz = %c1) {
    %byte = arith.constant -3 : i8
    %bit = arith.constant true
    %int = arith.constant -200 : i32
    %half = arith.constant 1.5 : f16
    %letter = arith.constant 65 : i128
    gpu.printf "%d %d %d %lld %.2f %#x %c 100%%\n", %nx, %byte, %bit, %int, %half, %byte, %letter : index, i8, i1, i32, f16, i8, i128
    gpu.terminator
  }
  return
}
