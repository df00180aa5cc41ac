package artifact

import "testing"

func TestTypes(t *testing.T) {
	scalar := func(class Class, bits int) Type { return Type{Kind: ScalarKind, Elem: Scalar{class, bits}} }
	for _, c := range []struct {
		t           Type
		text        string
		size, words int
	}{
		{scalar(Signless, 1), "i1", 1, 1},
		{scalar(Unsigned, 24), "ui24", 4, 1},
		{scalar(Signless, 128), "i128", 16, 2},
		{scalar(Index, 64), "index", 8, 1},
		{scalar(BFloat, 16), "bf16", 2, 1},
		{scalar(Complex, 128), "complex<f64>", 16, 2},
		{scalar(Pointer, 64), "!llvm.ptr", 8, 1},
		{Type{Kind: Tensor, Elem: f32}, "tensor<f32>", 4, 3},
		{Type{Kind: Tensor, Elem: f32, Shape: []int64{2, Dynamic}}, "tensor<2x?xf32>", 4, 7},
		{Type{Kind: MemRef, Elem: f32, Unranked: true}, "memref<*xf32>", 4, 2},
		{sampleManifest().Functions[0].Params[0], "memref<?x4xf32, strided<[?, 1], offset: ?>>", 4, 7},
	} {
		if c.t.String() != c.text || c.t.Elem.Size() != c.size || c.t.Words() != c.words {
			t.Errorf("got %s with %d-byte elements in %d words, want %s, %d, %d", c.t, c.t.Elem.Size(), c.t.Words(), c.text, c.size, c.words)
		}
	}
}

func TestSignatureString(t *testing.T) {
	x := Type{Kind: ScalarKind, Elem: f32}
	for want, signature := range map[string]Signature{
		"() -> ()":            {},
		"(f32, f32) -> f32":   {Params: []Type{x, x}, Results: []Type{x}},
		"(f32) -> (f32, f32)": {Params: []Type{x}, Results: []Type{x, x}},
	} {
		if signature.String() != want {
			t.Errorf("got %s, want %s", signature, want)
		}
	}
}
