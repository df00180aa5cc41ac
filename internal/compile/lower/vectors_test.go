package lower_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit"
)

func TestContractionsOfEveryKind(t *testing.T) {
	unsigned := func(pick func(a, b uint32) uint32) func(a, b int32) int32 {
		return func(a, b int32) int32 { return int32(pick(uint32(a), uint32(b))) }
	}
	add, mul := func(a, b int32) int32 { return a + b }, func(a, b int32) int32 { return a * b }
	least, most := func(a, b int32) int32 { return min(a, b) }, func(a, b int32) int32 { return max(a, b) }
	kinds := []struct {
		name, factor, sum string
		combine           func(a, b int32) int32
	}{
		{"add", "i32", "i32", add}, {"add", "i8", "i32", add}, {"add", "f32", "f32", add}, {"add", "f16", "f32", add},
		{"mul", "i32", "i32", mul}, {"mul", "f32", "f32", mul}, {"minsi", "i32", "i32", least}, {"maxsi", "i8", "i32", most},
		{"minui", "i32", "i32", unsigned(func(a, b uint32) uint32 { return min(a, b) })},
		{"maxui", "i32", "i32", unsigned(func(a, b uint32) uint32 { return max(a, b) })},
		{"and", "i32", "i32", func(a, b int32) int32 { return a & b }}, {"or", "i32", "i32", func(a, b int32) int32 { return a | b }},
		{"xor", "i32", "i32", func(a, b int32) int32 { return a ^ b }},
		{"minnumf", "f32", "f32", least}, {"maxnumf", "f32", "f32", most}, {"minimumf", "f32", "f32", least}, {"maximumf", "f16", "f32", most},
	}
	a, b, c := []int32{3, -2, 5, 7, 1, -4}, []int32{2, 3, -1, 5, -3, 1}, []int32{1, -6, 7, 2}
	for _, kind := range kinds {
		t.Run(kind.name+"/"+kind.factor, func(t *testing.T) {
			t.Parallel()
			into, back := map[string]string{"i32": "arith.bitcast", "i8": "arith.trunci", "f32": "arith.sitofp", "f16": "arith.sitofp"}, "arith.fptosi"
			if kind.sum == "i32" {
				back = "arith.bitcast"
			}
			// A product with a transposed result, and a reduction of everything to a scalar.
			module := load(t, strings.NewReplacer("KIND", kind.name, "FACTOR", kind.factor, "SUM", kind.sum,
				"NARROW", into[kind.factor], "WIDE", into[kind.sum], "BACK", back).Replace(`
				func.func @contract(%ma: memref<2x3xi32>, %mb: memref<2x3xi32>, %mc: memref<2x2xi32>) -> i32 {
					%c0 = arith.constant 0 : index
					%ia = vector.load %ma[%c0, %c0] : memref<2x3xi32>, vector<2x3xi32>
					%ib = vector.load %mb[%c0, %c0] : memref<2x3xi32>, vector<2x3xi32>
					%ic = vector.load %mc[%c0, %c0] : memref<2x2xi32>, vector<2x2xi32>
					%a = NARROW %ia : vector<2x3xi32> to vector<2x3xFACTOR>
					%b = NARROW %ib : vector<2x3xi32> to vector<2x3xFACTOR>
					%c = WIDE %ic : vector<2x2xi32> to vector<2x2xSUM>
					%d = vector.contract {kind = #vector.kind<KIND>, iterator_types = ["reduction", "parallel", "parallel"], indexing_maps = [
						affine_map<(k, i, j) -> (i, k)>, affine_map<(k, i, j) -> (j, k)>, affine_map<(k, i, j) -> (j, i)>]}
						%a, %b, %c : vector<2x3xFACTOR>, vector<2x3xFACTOR> into vector<2x2xSUM>
					%id = BACK %d : vector<2x2xSUM> to vector<2x2xi32>
					vector.store %id, %mc[%c0, %c0] : memref<2x2xi32>, vector<2x2xi32>
					%first = vector.extract %c[0, 0] : SUM from vector<2x2xSUM>
					%all = vector.contract {kind = #vector.kind<KIND>, iterator_types = ["reduction", "reduction"], indexing_maps = [
						affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> ()>]}
						%a, %b, %first : vector<2x3xFACTOR>, vector<2x3xFACTOR> into SUM
					%r = BACK %all : SUM to i32
					return %r : i32
				}`), nil)
			want, wantAll := append([]int32(nil), c...), c[0]
			for i := range 2 {
				for k := range 3 {
					wantAll = kind.combine(wantAll, a[3*i+k]*b[3*i+k])
					for j := range 2 {
						want[2*j+i] = kind.combine(want[2*j+i], a[3*i+k]*b[3*j+k])
					}
				}
			}
			va, _ := mlirjit.View(a, 2, 3)
			vb, _ := mlirjit.View(b, 2, 3)
			vc, _ := mlirjit.View(append([]int32(nil), c...), 2, 2)
			results, err := module.Call("contract", va, vb, vc)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := fmt.Sprint(vc.Data(), results[0]), fmt.Sprint(want, wantAll); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
