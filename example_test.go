package mlirjit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/mlirjit/mlirjit"
)

func Example() {
	const source = `
		func.func @add(%a: i32, %b: i32) -> i32 {
			%sum = arith.addi %a, %b : i32
			return %sum : i32
		}`
	prog, err := mlirjit.Compile(context.Background(), []byte(source), nil)
	if err != nil {
		log.Fatal(err)
	}
	mod, err := prog.Load(nil)
	if err != nil {
		log.Fatal(err)
	}
	defer mod.Close()

	add, err := mlirjit.Func[func(a, b int32) (int32, error)](mod, "add")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(add(2, 3))
	// Output: 5 <nil>
}

// mustLoad compiles and loads source, as the package's example does.
func mustLoad(source string, options *mlirjit.LoadOptions) *mlirjit.Module {
	prog, err := mlirjit.Compile(context.Background(), []byte(source), &mlirjit.CompileOptions{Name: "example.mlir"})
	if err != nil {
		log.Fatal(err)
	}
	mod, err := prog.Load(options)
	if err != nil {
		log.Fatal(err)
	}
	return mod
}

func ExampleView() {
	mod := mustLoad(`
		func.func @square(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
			%y = arith.mulf %x, %x : tensor<?x3xf32>
			return %y : tensor<?x3xf32>
		}`, nil)
	defer mod.Close()

	type matrix = mlirjit.MemRef[float32]
	square, _ := mlirjit.Func[func(matrix) (matrix, error)](mod, "square")

	data := []float32{1, 2, 3, 4, 5, 6}
	x, _ := mlirjit.View(data, 2, 3)
	y, _ := square(x)
	fmt.Println(y.Shape(), y.Data())

	x, _ = mlirjit.View(data, 3, 2)
	_, err := square(x)
	fmt.Println(err)
	// Output:
	// [2 3] [1 4 9 16 25 36]
	// square: argument 1 is tensor<?x3xf32>, but it was given shape [3 2]
}

func ExampleStridedView() {
	data := []float32{1, 2, 3, 4, 5, 6} // two rows of three
	transposed, _ := mlirjit.StridedView(data, []int{3, 2}, []int{1, 3})
	lastColumn, _ := mlirjit.StridedView(data[2:], []int{2}, []int{3})
	fmt.Println(transposed)
	fmt.Println(lastColumn)
	// Output:
	// [3 2]: [1 4 2 5 3 6]
	// [2]: [3 6]
}

func ExampleModule_Bind() {
	mod := mustLoad(addSource, nil)
	defer mod.Close()

	var i, sum int32
	call, err := mod.Bind("add", &sum, &i, &sum)
	if err != nil {
		log.Fatal(err)
	}
	for i = 1; i <= 100; i++ {
		if err := call.Do(); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(sum)
	// Output: 5050
}

func ExampleModule_Call() {
	mod := mustLoad(addSource, nil)
	defer mod.Close()

	fmt.Println(mod.Call("add", int32(2), int32(3)))
	fmt.Println(mod.Call("add", int32(2), 3.5))
	// Output:
	// [5] <nil>
	// [] add: argument 2 is i32, but its Go type is float64
}

func ExampleLoadOptions_funcs() {
	const source = `
		func.func private @log_step(i64, f32)
		func.func @train(%step: i64, %loss: f32) {
			call @log_step(%step, %loss) : (i64, f32) -> ()
			return
		}`
	mod := mustLoad(source, &mlirjit.LoadOptions{Funcs: map[string]any{
		"log_step": func(step int64, loss float32) { fmt.Println("step", step, "loss", loss) },
	}})
	defer mod.Close()

	if _, err := mod.Call("train", int64(1), float32(0.25)); err != nil {
		log.Fatal(err)
	}
	// Output: step 1 loss 0.25
}

func ExampleTrapError() {
	mod := mustLoad(`func.func @check(%ok: i1) { cf.assert %ok, "not ok" return }`, nil)
	defer mod.Close()

	_, err := mod.Call("check", false)
	if trap, ok := errors.AsType[*mlirjit.TrapError](err); ok {
		fmt.Println(trap.Message, "at", trap.Place)
	}
	// Output: not ok at example.mlir:1:29
}

func ExampleReadProgram() {
	prog, err := mlirjit.Compile(context.Background(), []byte(addSource), &mlirjit.CompileOptions{CPU: "x86-64-v2"})
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if _, err := prog.WriteTo(&file); err != nil {
		log.Fatal(err)
	}

	// Elsewhere, with no compiler:
	prog, err = mlirjit.ReadProgram(&file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prog.Functions())
	// Output: [add(i32, i32) -> i32]
}
