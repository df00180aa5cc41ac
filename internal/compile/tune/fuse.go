package tune

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
	"github.com/mlirjit/mlirjit/internal/compile/tune/kernel"
)

// The bounds on one fused op, which keep its values in registers and the time to compile it short.
const (
	maxFusedOperands = 12
	maxFusedCycles   = 400
	maxFusedDistance = 256
)

// fuse moves the computation of tensors into the ops that read them. MLIR's own pass would also move it into
// contractions, where each element is read many times.
func fuse(u *stage.Unit) error {
	for _, op := range u.Module.Find(isLinalg) {
		if results := op.Results(); len(results) == 0 || !onHost(u, op) {
			continue
		}
		if s, ok := readStructured(op); ok && !s.tiny() && !slices.ContainsFunc(s.outputs(), func(o operand) bool { return !o.isWhole() }) {
			s.fillSplatOutputs()
			s.fuseProducers()
		}
	}
	return nil
}

// fillSplatOutputs starts a result from a fill, and not from a copy of a constant.
func (s *structured) fillSplatOutputs() {
	for i, out := range s.outputs() {
		value := splatOf(out.value)
		if value.IsNull() {
			continue
		}
		t := out.value.Type()
		filled := s.op.Splice("%x = arith.constant " + value.String() + "\n%room = tensor.empty() : " + t.String() +
			"\n%filled = linalg.fill ins(%x : " + t.Elem().String() + ") outs(%room : " + t.String() + ") -> " + t.String() +
			"\nreturn %filled : " + t.String())[0]
		s.op.SetOperand(len(s.op.Operands())-len(s.results)+i, filled)
		s.outputs()[i].value = filled
	}
}

func splatOf(v mlir.Value) mlir.Attr {
	if v.IsNull() || !v.Def().Is("arith.constant") {
		return mlir.Attr{}
	}
	return v.Def().Attr("value").Splat()
}

func (s *structured) fuseProducers() {
	s.detachOutputs()
	var absorbed []mlir.Op
	changed := false
	for i := 0; i < s.firstOutput(); i++ {
		if fused, producer := s.withProducer(i); fused != nil {
			*s, i, changed = *fused, -1, true
			if !producer.IsNull() && !slices.Contains(absorbed, producer) {
				absorbed = append(absorbed, producer)
			}
		}
	}
	if reused := s.reuseInput(absorbed); !changed && !reused {
		return
	}
	s.replaceWithGeneric()
	for _, producer := range absorbed {
		// The size of a result is that of the output, so asking for it need not keep the producer alive.
		result, operands := producer.Result(0), producer.Operands()
		for _, use := range result.Uses() {
			if use.Op.Is("tensor.dim") {
				use.Op.SetOperand(0, operands[len(operands)-1])
			}
		}
		if len(result.Uses()) == 0 {
			producer.Erase()
		}
	}
}

// detachOutputs makes an op that does not reduce read its outputs' old values as inputs.
func (s *structured) detachOutputs() {
	if !s.anyLoop(s.reduces) {
		s.operands = append(s.operands, s.outputs()...)
		*s = *s.substituted(nil)
	}
}

// definition is the computation of an operand, from other operands.
type definition struct {
	replaces int
	operands []operand
	expr     *kernel.Expr
}

// substituted is s with d, if not nil, in place of an input, and with each input once. Inputs that nothing reads are
// dropped unless they give a loop its length.
func (s *structured) substituted(d *definition) *structured {
	t := &structured{op: s.op, loops: s.loops}
	var outputReads []*kernel.Expr
	input := func(o operand) *kernel.Expr {
		i := slices.IndexFunc(t.operands, o.equal)
		if i < 0 {
			i, t.operands = len(t.operands), append(t.operands, o)
		}
		return &kernel.Expr{Op: kernel.Read, Type: o.elem(), Operand: i}
	}
	t.results = kernel.Substitute(s.results, func(read *kernel.Expr) *kernel.Expr {
		switch {
		case d != nil && read.Operand == d.replaces:
			return kernel.Substitute([]*kernel.Expr{d.expr}, func(read *kernel.Expr) *kernel.Expr { return input(d.operands[read.Operand]) })[0]
		case read.Operand < s.firstOutput():
			return input(s.operands[read.Operand])
		}
		outputReads = append(outputReads, &kernel.Expr{Op: kernel.Read, Type: read.Type, Operand: read.Operand - s.firstOutput()})
		return outputReads[len(outputReads)-1]
	})
	for i, o := range s.operands[:s.firstOutput()] {
		if o.isShaped() && !kernel.Reads(s.results, i) && s.anyLoop(s.reduces) {
			input(o)
		}
	}
	for _, read := range outputReads {
		read.Operand += len(t.operands)
	}
	t.operands = append(t.operands, s.outputs()...)
	return t
}

// withProducer is s with the computation of its i-th operand inside it, or nil if that is impossible or a loss.
func (s *structured) withProducer(i int) (fused *structured, producer mlir.Op) {
	in := s.operands[i]
	if !in.isShaped() || !kernel.Reads(s.results, i) {
		return nil, producer
	}
	// Computing an element again for each use is a loss, unless it takes no arithmetic.
	once := !s.anyLoop(func(loop int) bool {
		return s.extent(loop) != 1 && !slices.ContainsFunc(in.at, func(l mlir.Linear) bool { return loopOf(l) == loop })
	})
	// In a contraction, not even a fill or a broadcast may take a factor's place: it would hide the contraction.
	factor := !once && s.anyLoop(s.reduces)

	d := &definition{replaces: i}
	if value := splatOf(in.value); !value.IsNull() && !factor {
		d.expr = constantOf(value, in.value.Type())
	} else if p, ok := s.producerOf(in); ok {
		producer, d.expr = p.op, p.results[0]
		if d.operands, ok = p.operandsAt(in.at, s.loops); !ok {
			return nil, producer
		}
		moves := len(d.expr.Args) == 0
		permutes := d.expr.Op == kernel.Read && p.operands[d.expr.Operand].isShaped() && !p.anyLoop(func(loop int) bool {
			return !p.operands[d.expr.Operand].follows(loop)
		})
		// A transpose that several ops read is better done once.
		shared := !onlyUser(in.value, s.op)
		if factor && !permutes || !moves && !once || shared && (!moves || permutes) {
			return nil, producer
		}
	} else {
		return nil, producer
	}

	fused = s.substituted(d)
	for j, out := range fused.outputs() {
		if out.value == in.value && !producer.IsNull() && !s.anyLoop(s.reduces) {
			operands := producer.Operands()
			fused.outputs()[j].value = operands[len(operands)-1]
		}
	}
	if !fused.bounded() || len(fused.operands) > max(maxFusedOperands, len(s.operands)) || kernel.Cycles(fused.results) > maxFusedCycles ||
		slices.ContainsFunc(fused.operands, func(o operand) bool { return o.isCounter() && loopOf(o.at[0]) < 0 }) {
		return nil, producer
	}
	return fused, producer
}

// producerOf reads the op that computes an operand, if that does not reduce and may be put off until s.
func (s *structured) producerOf(in operand) (*structured, bool) {
	p, ok := readStructured(in.value.Def())
	if !ok || len(p.results) != 1 || p.anyLoop(p.reduces) || len(p.outputs()[0].at) != p.loops || p.op.Block() != s.op.Block() {
		return nil, false
	}
	// A tensor may share memory with a buffer that an op in between writes, and a clock in between times the producer.
	between := p.op
	for range maxFusedDistance {
		if between = between.Next(); between == s.op {
			return p, true
		}
		if between.IsNull() || between.HasEffects() && !between.Is("bufferization.alloc_tensor") {
			break
		}
	}
	return nil, false
}

// operandsAt gives s's operands in terms of other loops, in which its result has these subscripts. It fails if one
// such as i+j comes down to a single counter, which would claim that its dimension is as long as that loop.
func (s *structured) operandsAt(subscripts []mlir.Linear, loops int) ([]operand, bool) {
	counters := make([]mlir.Linear, s.loops)
	for i, l := range s.outputs()[0].at {
		counters[loopOf(l)] = subscripts[i]
	}
	moved := make([]operand, len(s.operands))
	for i, o := range s.operands {
		moved[i].value = o.value
		for _, l := range o.at {
			composed := mlir.Linear{Factors: make([]int64, loops), Constant: l.Constant}
			for loop, factor := range l.Factors {
				composed = composed.Plus(factor, counters[loop])
			}
			if loopOf(l) < 0 && loopOf(composed) >= 0 {
				return nil, false
			}
			moved[i].at = append(moved[i].at, composed)
		}
	}
	return moved, true
}

// onlyUser reports whether no op but these needs v's elements.
func onlyUser(v mlir.Value, ops ...mlir.Op) bool {
	return !slices.ContainsFunc(v.Uses(), func(use mlir.Use) bool { return !slices.Contains(ops, use.Op) && !use.Op.Is("tensor.dim") })
}

// reuseInput writes the result over an input that dies here, in place of a new buffer.
func (s *structured) reuseInput(absorbed []mlir.Op) bool {
	out := &s.outputs()[0]
	if len(s.results) != 1 || s.anyLoop(s.reduces) || !out.value.Def().Is("tensor.empty") {
		return false
	}
	users := []mlir.Op{s.op}
	for _, producer := range absorbed {
		if onlyUser(producer.Result(0), users...) {
			users = append(users, producer)
		}
	}
	inputs := s.operands[:s.firstOutput()]
	for _, in := range inputs {
		if in.isShaped() && in.value.Type() == out.value.Type() && sameSubscripts(in.at, out.at) &&
			isLinalg(in.value.Def().Name()) && in.value.Block() == s.op.Block() && onlyUser(in.value, users...) &&
			!slices.ContainsFunc(inputs, func(other operand) bool { return other.value == in.value && !other.equal(in) }) {
			out.value = in.value
			return true
		}
	}
	return false
}
