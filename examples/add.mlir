// Adds two numbers. The destructor runs when the module is taken down, before the result is printed.

func.func @add(%a: i32, %b: i32) -> i32 {
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}

func.func @main() -> i32 {
  %a = arith.constant 40 : i32
  %b = arith.constant 2 : i32
  %sum = call @add(%a, %b) : (i32, i32) -> i32
  return %sum : i32
}

llvm.func @goodbye() {
  vector.print str "destructor: goodbye\n"
  llvm.return
}

llvm.mlir.global_dtors dtors = [@goodbye], priorities = [65535 : i32], data = [#llvm.zero]
