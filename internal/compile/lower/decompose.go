package lower

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

var decompositions = map[string]func(mlir.Op){
	"linalg.pack": decomposePack, "linalg.unpack": decomposeUnpack, "linalg.softmax": decomposeSoftmax,
	"tensor.gather": decomposeGather, "tensor.scatter": decomposeScatter, "ub.poison": decomposePoison,
	"tensor.bitcast": decomposeCast, "builtin.unrealized_conversion_cast": decomposeCast,
}

func needsDecomposing(u *stage.Unit) bool { return u.Has(slices.Collect(maps.Keys(decompositions))...) }

func decompose(u *stage.Unit) error {
	for _, op := range u.Module.Find(func(name string) bool { return decompositions[name] != nil }) {
		decompositions[op.Name()](op)
	}
	return nil
}

// decomposePoison gives a tensor whose value is never used a form that can be bufferized.
func decomposePoison(op mlir.Op) {
	if t := op.Result(0).Type(); t.IsTensor() && t.IsRanked() {
		sizes := strings.Repeat(", %zero", strings.Count(t.String(), "?"))
		op.Rewrite(fmt.Sprintf("%%zero = arith.constant 0 : index\n%%t = tensor.empty(%s) : %s\nreturn %%t : %[2]s", strings.TrimPrefix(sizes, ", "), t))
	}
}

// decomposeCast casts a tensor element by element, when that keeps their bits: front ends change signedness so.
func decomposeCast(op mlir.Op) {
	if len(op.Operands()) != 1 || len(op.Results()) != 1 {
		return
	}
	source := op.Operand(0)
	from, to := source.Type(), op.Result(0).Type()
	if !isDense(from) || !isDense(to) || len(from.Shape()) != len(to.Shape()) || from.Elem().Bits() != to.Elem().Bits() ||
		isCast(op) && (!from.Elem().IsInteger() || !to.Elem().IsInteger()) {
		return
	}
	inputs := []mlir.Value{source}
	for dim, size := range to.Shape() {
		if size == mlir.Dynamic {
			inputs = append(inputs, sizeOf(op, source, dim))
		}
	}
	signless := func(t mlir.Type) string {
		if t.IsInteger() {
			return fmt.Sprint("i", t.Bits())
		}
		return t.String()
	}
	empty := op.Splice(fmt.Sprintf("%%e = tensor.empty(%s) : %s\nreturn %%e : %[2]s", mlir.Names("%in", len(inputs)-1), to), inputs[1:]...)[0]
	op.ReplaceWith(update(op, generic(to, resultOf(to), -1, []string{identityMap(to, -1), identityMap(to, -1)},
		fmt.Sprintf("ins(%%in0 : %s)", from), "%in1 : "+to.String(), fmt.Sprintf(`^bb0(%%x: %s, %%old: %s):
			%%plain = builtin.unrealized_conversion_cast %%x : %[1]s to %[3]s
			%%bits = arith.bitcast %%plain : %[3]s to %[4]s
			%%new = builtin.unrealized_conversion_cast %%bits : %[4]s to %[2]s
			linalg.yield %%new : %[2]s`, from.Elem(), to.Elem(), signless(from.Elem()), signless(to.Elem()))), []mlir.Value{source, empty}))
}

// packing is what pack and unpack share. MLIR's own decompositions refuse tiles of dynamic size.
type packing struct {
	source, dest mlir.Value
	// outer gives the plain dimension behind each outer dimension of the packed side, and inner that of each tile.
	outer, inner []int64
	tiles        []mlir.Value
}

func readPacking(op mlir.Op) packing {
	operands := op.Operands()
	p := packing{source: operands[0], dest: operands[1], outer: op.Attr("outer_dims_perm").Ints(), inner: op.Attr("inner_dims_pos").Ints()}
	dynamic := 0
	for _, size := range op.Attr("static_inner_tiles").Ints() {
		if size == mlir.Dynamic {
			dynamic++
		}
	}
	p.tiles = mixed(op, "static_inner_tiles", operands[len(operands)-dynamic:])
	if len(p.outer) == 0 {
		for dim := range min(len(p.source.Type().Shape()), len(p.dest.Type().Shape())) {
			p.outer = append(p.outer, int64(dim))
		}
	}
	return p
}

// gather replaces op by a loop over its destination. The body has the destination's indices %i0, %i1..., the source as
// %in0, the tiles as %in2, %in3... and then the extra values, and defines %element.
func (p packing) gather(op mlir.Op, body string, extra ...mlir.Value) {
	dest := p.dest.Type()
	var indices strings.Builder
	for dim := range dest.Shape() {
		fmt.Fprintf(&indices, "%%i%d = linalg.index %[1]d : index\n", dim)
	}
	text := generic(dest, resultOf(dest), -1, []string{identityMap(dest, -1)}, "", "%in1 : "+dest.String(),
		fmt.Sprintf("^bb0(%%old: %s):\n%s%s\nlinalg.yield %%element : %[1]s", dest.Elem(), &indices, body))
	if dest.IsTensor() {
		text = fmt.Sprintf("%%result = %s\nreturn %%result : %s", text, dest)
	}
	op.ReplaceWith(op.Splice(text, slices.Concat([]mlir.Value{p.source, p.dest}, p.tiles, extra)...)...)
}

func (p packing) read(indices []string) string {
	load := "memref.load"
	if p.source.Type().IsTensor() {
		load = "tensor.extract"
	}
	return fmt.Sprintf("%s %%in0[%s] : %s", load, strings.Join(indices, ", "), p.source.Type())
}

func decomposePack(op mlir.Op) {
	p := readPacking(op)
	indices := make([]string, len(p.outer))
	for i, dim := range p.outer {
		indices[dim] = fmt.Sprintf("%%i%d", i)
	}
	var body strings.Builder
	var sizes []mlir.Value
	body.WriteString("%inside0 = arith.constant true\n")
	for i, dim := range p.inner {
		sizes = append(sizes, sizeOf(op, p.source, int(dim)))
		fmt.Fprintf(&body, `%%start%[1]d = arith.muli %[2]s, %%in%[3]d : index
			%%at%[1]d = arith.addi %%start%[1]d, %%i%[4]d : index
			%%fits%[1]d = arith.cmpi ult, %%at%[1]d, %%in%[5]d : index
			%%inside%[6]d = arith.andi %%inside%[1]d, %%fits%[1]d : i1`+"\n",
			i, indices[dim], 2+i, len(p.outer)+i, 2+len(p.inner)+i, i+1)
		indices[dim] = fmt.Sprintf("%%at%d", i)
	}
	padding := op.OperandGroups()[2]
	if len(padding) == 0 {
		p.gather(op, body.String()+"%element = "+p.read(indices), sizes...)
		return
	}
	fmt.Fprintf(&body, `%%element = scf.if %%inside%d -> %s {
		%%read = %s
		scf.yield %%read : %[2]s
	} else {
		scf.yield %%in%[4]d : %[2]s
	}`, len(p.inner), p.dest.Type().Elem(), p.read(indices), 2+2*len(p.inner))
	p.gather(op, body.String(), append(sizes, padding...)...)
}

func decomposeUnpack(op mlir.Op) {
	p := readPacking(op)
	var body strings.Builder
	var indices []string
	for _, dim := range p.outer {
		if i := slices.Index(p.inner, dim); i >= 0 {
			fmt.Fprintf(&body, "%%tile%d = arith.divui %%i%[1]d, %%in%d : index\n", dim, 2+i)
			indices = append(indices, fmt.Sprintf("%%tile%d", dim))
		} else {
			indices = append(indices, fmt.Sprintf("%%i%d", dim))
		}
	}
	for i, dim := range p.inner {
		fmt.Fprintf(&body, "%%within%d = arith.remui %%i%[1]d, %%in%d : index\n", dim, 2+i)
		indices = append(indices, fmt.Sprintf("%%within%d", dim))
	}
	p.gather(op, body.String()+"%element = "+p.read(indices))
}

// decomposeSoftmax writes exp(x - max) / sum as four loops. MLIR's own decomposition takes no memrefs.
func decomposeSoftmax(op mlir.Op) {
	input, output := op.Operand(0), op.Operand(1)
	full, elem, axis := output.Type(), output.Type().Elem(), int(op.Attr("dimension").Int())
	whole, row := identityMap(full, -1), identityMap(full, axis)

	// step adds one loop nest that updates out, and returns the new value of out.
	step := func(indexing []string, reduced int, ins []mlir.Value, out mlir.Value, body string) mlir.Value {
		text := generic(full, resultOf(out.Type()), reduced, indexing,
			fmt.Sprintf("ins(%s : %s)", mlir.Names("%in", len(ins)), mlir.TypeList(mlir.TypesOf(ins))),
			fmt.Sprintf("%%in%d : %s", len(ins), out.Type()),
			fmt.Sprintf("^bb0(%s, %%old: %s):\n%s\nlinalg.yield %%new : %[2]s",
				mlir.Params("%x", slices.Repeat([]mlir.Type{elem}, len(ins))), elem, strings.ReplaceAll(body, "TYPE", elem.String())))
		return update(op, text, append(ins, out))
	}
	var temporaries []mlir.Value
	rows := func(initial float64) mlir.Value {
		buffer := emptyWithout(op, output, axis)
		temporaries = append(temporaries, buffer)
		start := op.Splice(fmt.Sprintf("%%start = arith.constant %s\nreturn %%start : %s", op.Context().FloatAttr(elem, initial), elem))[0]
		return update(op, fmt.Sprintf("linalg.fill ins(%%in0 : %s) outs(%%in1 : %s)%s", elem, buffer.Type(), resultOf(buffer.Type())), []mlir.Value{start, buffer})
	}
	peak := step([]string{whole, row}, axis, []mlir.Value{input}, rows(math.Inf(-1)), "%new = arith.maxnumf %x0, %old : TYPE")
	powers := step([]string{whole, row, whole}, -1, []mlir.Value{input, peak}, output, "%d = arith.subf %x0, %x1 : TYPE\n%new = math.exp %d : TYPE")
	sum := step([]string{whole, row}, axis, []mlir.Value{powers}, rows(0), "%new = arith.addf %x0, %old : TYPE")
	result := step([]string{row, whole}, -1, []mlir.Value{sum}, powers, "%new = arith.divf %old, %x0 : TYPE")
	if !full.IsTensor() {
		for _, buffer := range temporaries {
			op.Insert("memref.dealloc", []mlir.Value{buffer})
		}
	}
	op.ReplaceWith(result)
}

// update inserts a linalg op whose output is the last input, and returns the output's value after it.
func update(before mlir.Op, text string, inputs []mlir.Value) mlir.Value {
	out := inputs[len(inputs)-1]
	if !out.Type().IsTensor() {
		before.Splice(text, inputs...)
		return out
	}
	return before.Splice(fmt.Sprintf("%%result = %s\nreturn %%result : %s", text, out.Type()), inputs...)[0]
}

// emptyWithout makes a tensor or a memref that is shaped like another but lacks one dimension.
func emptyWithout(before mlir.Op, like mlir.Value, dropped int) mlir.Value {
	var dynamic []mlir.Value
	t := dialectOf(like.Type()) + "<"
	for dim, size := range like.Type().Shape() {
		if dim == dropped {
			continue
		}
		if size == mlir.Dynamic {
			t, dynamic = t+"?x", append(dynamic, sizeOf(before, like, dim))
		} else {
			t += fmt.Sprint(size, "x")
		}
	}
	create := "memref.alloc"
	if like.Type().IsTensor() {
		create = "tensor.empty"
	}
	return before.Splice(fmt.Sprintf("%%new = %s(%s) : %s%s>\nreturn %%new : %[3]s%[4]s>",
		create, mlir.Names("%in", len(dynamic)), t, like.Type().Elem()), dynamic...)[0]
}

// generic spells a linalg.generic over the dimensions of domain, one of which may be reduced.
func generic(domain mlir.Type, result string, reduced int, indexing []string, ins, out, body string) string {
	iterators := slices.Repeat([]string{`"parallel"`}, len(domain.Shape()))
	if reduced >= 0 {
		iterators[reduced] = `"reduction"`
	}
	return fmt.Sprintf("linalg.generic {indexing_maps = [%s], iterator_types = [%s]} %s outs(%s) {\n%s\n}%s",
		strings.Join(indexing, ", "), strings.Join(iterators, ", "), ins, out, body, result)
}

func resultOf(out mlir.Type) string {
	if out.IsTensor() {
		return " -> " + out.String()
	}
	return ""
}

// identityMap spells the map that keeps all of t's dimensions but the one dropped, if that is not -1.
func identityMap(t mlir.Type, dropped int) string {
	all := mlir.Names("d", len(t.Shape()))
	kept := strings.Split(all, ", ")
	if dropped >= 0 {
		kept = slices.Delete(kept, dropped, dropped+1)
	}
	return fmt.Sprintf("affine_map<(%s) -> (%s)>", all, strings.Join(kept, ", "))
}
