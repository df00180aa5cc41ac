// A program outside the checkout, which gets mlirjit with `go get`.
package main

import (
	"context"
	"fmt"

	"github.com/mlirjit/mlirjit"
)

const source = `func.func @add(%a: i32, %b: i32) -> i32 {
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}`

func main() {
	program := must(mlirjit.Compile(context.Background(), []byte(source), nil))
	module := must(program.Load(nil))
	defer module.Close()
	add := must(mlirjit.Func[func(a, b int32) (int32, error)](module, "add"))
	fmt.Println(must(add(40, 2)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
