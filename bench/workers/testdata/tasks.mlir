// Runs 100,000 small tasks in one group, and prints the nanoseconds for each.
func.func private @rtclock() -> f64
func.func private @printF64(f64)

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 100000 : index
  %one = arith.constant 1 : i64
  %marks = memref.alloc(%count) : memref<?xi64>

  %start = func.call @rtclock() : () -> f64
  %group = async.create_group %count : !async.group
  scf.for %i = %c0 to %count step %c1 {
    %token = async.execute {
      memref.store %one, %marks[%i] : memref<?xi64>
      async.yield
    }
    %rank = async.add_to_group %token, %group : !async.token
  }
  async.await_all %group
  %end = func.call @rtclock() : () -> f64

  scf.for %i = %c0 to %count step %c1 {
    %mark = memref.load %marks[%i] : memref<?xi64>
    %ran = arith.cmpi eq, %mark, %one : i64
    cf.assert %ran, "a task did not run"
  }
  memref.dealloc %marks : memref<?xi64>
  %seconds = arith.subf %end, %start : f64
  %scale = arith.constant 1.0e4 : f64
  %each = arith.mulf %seconds, %scale : f64
  func.call @printF64(%each) : (f64) -> ()
  return
}
