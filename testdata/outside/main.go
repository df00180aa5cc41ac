// A user's program, which TestReleasedProgramRunsWithoutLLVM builds as a module of its own.
package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"

	"github.com/mlirjit/mlirjit"
)

//go:embed program.bin
var program []byte

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	prog := must(mlirjit.ReadProgram(bytes.NewReader(program)))
	options := &mlirjit.LoadOptions{Funcs: map[string]any{
		"note": func(n int32) { fmt.Println("note", n) },
		"total": func(m mlirjit.MemRef[int64]) (total int64) {
			for _, v := range m.Data() {
				total += v
			}
			return total
		},
	}}
	mod := must(prog.Load(options))
	fmt.Println(must(mod.Call("scalars", true, int16(-5), float32(1.5), 1+2i)))
	fmt.Println(must(mod.Call("square", must(mlirjit.View([]float32{1, 2, 3, 4}, 2, 2)))))
	fmt.Println(must(mod.Call("table")))
	counts := []int{9, 9, 9, 9, 9}
	must(mod.Call("count", must(mlirjit.StridedView(counts, []int{3}, []int{2}))))
	fmt.Println(counts)
	_, err := mod.Call("trap", false)
	fmt.Printf("%#v\n", err)

	maps := bytes.ToLower(must(os.ReadFile("/proc/self/maps")))
	fmt.Println("LLVM is mapped:", bytes.Contains(maps, []byte("libllvm")) || bytes.Contains(maps, []byte("libmlir")))
	must(0, mod.Close())
	_, err = mod.Call("table")
	fmt.Println("closed:", errors.Is(err, mlirjit.ErrClosed))

	// Close flushes what the module printed, and Exit closes a module that is still loaded.
	mod = must(prog.Load(options))
	must(mod.Call("print"))
	must(0, mod.Close())
	must(prog.Load(options))
	mlirjit.Exit(7)
}
