func.func private @increment(i64) -> i64
func.func private @in_go(i64) -> i64

func.func @cycle(%x: i64) -> i64 {
  %y = call @increment(%x) : (i64) -> i64
  %z = call @in_go(%y) : (i64) -> i64
  return %z : i64
}

func.func @double(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.addf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
