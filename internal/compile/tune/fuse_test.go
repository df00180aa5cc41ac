package tune_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mlirjit/mlirjit"
)

// steps each make a square tensor, R, of earlier ones: the inputs X and Y, and the destination Z.
var steps = []string{
	"R = linalg.sub ins(X, Y : !t, !t) outs(Z : !t) -> !t",
	"R = linalg.max ins(X, Y : !t, !t) outs(%room : !t) -> !t",
	"R = arith.addf X, Y : !t",
	"R = linalg.transpose ins(X : !t) outs(Z : !t) permutation = [1, 0]",
	"R = linalg.transpose ins(X : !t) outs(%room : !t) permutation = [1, 0]",
	"R = linalg.fill ins(%scalar : f32) outs(Z : !t) -> !t",
	"R = linalg.matmul ins(X, Y : !t, !t) outs(Z : !t) -> !t",
	`Rsums = linalg.reduce {arith.addf} ins(X : !t) outs(%v : !v) dimensions = [1]
	 R = linalg.broadcast ins(Rsums : !v) outs(%room : !t) dimensions = [0]`,
	`R = linalg.generic {indexing_maps = [#same, #turned], iterator_types = ["parallel", "parallel"]} ins(X : !t) outs(Z : !t) {
	 ^body(%x: f32, %z: f32):
	   %i = linalg.index 1 : index
	   %n = arith.index_cast %i : index to i32
	   %f = arith.sitofp %n : i32 to f32
	   %d = arith.subf %x, %z : f32
	   %w = arith.addf %d, %f : f32
	   linalg.yield %w : f32
	 } -> !t`,
	`R = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, j)>, #turned, #same], iterator_types = ["parallel", "parallel"]}
	     ins(X, Y : !t, !t) outs(%room : !t) {
	 ^body(%x: f32, %y: f32, %z: f32):
	   %w = arith.subf %x, %y : f32
	   linalg.yield %w : f32
	 } -> !t`,
}

func TestFusionKeepsTheBitsOfAnyGraph(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "graph"), 0))
		values := []string{"%a", "%b", "%splat"}
		// Recent values are likelier, which makes chains.
		pick := func() string { return values[max(random.IntN(len(values)), len(values)-1-random.IntN(4))] }
		var body strings.Builder
		for i := range 3 + random.IntN(8) {
			result := fmt.Sprintf("%%r%d", i)
			fmt.Fprintln(&body, strings.NewReplacer("R", result, "X", pick(), "Y", pick(), "Z", pick()).Replace(steps[random.IntN(len(steps))]))
			values = append(values, result)
		}
		const side = 37
		size, sizes := "37", ""
		if random.IntN(3) == 0 {
			size, sizes = "?", "%side, %side"
		}
		source := fmt.Sprintf(`!t = tensor<%[1]sx%[1]sxf32>
!v = tensor<%[1]sxf32>
#same = affine_map<(i, j) -> (i, j)>
#turned = affine_map<(i, j) -> (j, i)>
func.func @f(%%a: !t, %%b: !t, %%v: !v, %%scalar: f32, %%side: index) -> (!t, !t) {
%%room = tensor.empty(%[2]s) : !t
%%constant = arith.constant dense<0.25> : tensor<37x37xf32>
%%splat = tensor.cast %%constant : tensor<37x37xf32> to !t
%[3]sreturn %[4]s, %[5]s : !t, !t
}`, size, sizes, body.String(), values[len(values)-1], pick())
		if sizes == "" {
			source = strings.ReplaceAll(strings.Replace(source, "%splat =", "%unused =", 1), "%splat", "%constant")
		}

		data := make([]float32, 2*side*side)
		for i := range data {
			data[i] = float32(random.NormFloat64())
		}
		args := []any{view(t, data[:side*side], side, side), view(t, data[side*side:], side, side), view(t, data[:side], side), float32(1.5), side}
		want := call(t, compile(t, source, mlirjit.CompileOptions{OptLevel: mlirjit.O0}), 1, "f", args...)
		for i, got := range call(t, compile(t, source, mlirjit.CompileOptions{StrictFP: true}), 2, "f", args...) {
			expectSame(t, got.(mlirjit.MemRef[float32]).Data(), want[i].(mlirjit.MemRef[float32]).Data(), source)
		}
	})
}
