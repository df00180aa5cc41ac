package lower

import (
	"fmt"
	"math"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/offload"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

const (
	// maxPieces is how finely a loop is cut. It does not depend on the machine, so neither does a reduction's rounding.
	maxPieces = 256
	// minParallelCycles is the work below which waking a thread costs more than it saves.
	minParallelCycles = 20_000
	// Guesses at what cannot be counted. It may take seconds, so one turn of it is worth a thread.
	unknownTrips  = 256
	unknownCycles = 1_000_000
)

// parallelize cuts each outermost scf.parallel into pieces for the module's threads. Within a piece, and wherever it
// leaves a loop alone, MLIR's lowering runs the turns in order.
func parallelize(u *stage.Unit) error {
	var loops []mlir.Op
	for _, loop := range onHost(u.Module.Named("scf.parallel")) {
		function := loop.Enclosing(functionOps...).Symbol()
		threaded := strings.HasPrefix(function, stage.ParallelPrefix) || strings.HasPrefix(function, offload.KernelPrefix)
		if loop.Enclosing("scf.parallel", "omp.parallel").IsNull() && !threaded {
			loops = append(loops, loop)
		}
	}
	for _, loop := range loops {
		w := workEstimate{unit: u, calls: map[mlir.Op]float64{}}
		turn := w.inside(loop)
		trips, counted := tripCount(loop)
		if w.ordered || counted && trips*turn < minParallelCycles {
			continue
		}
		if starts, ok := partialStarts(loop, u.Options.StrictFP); ok {
			splitLoop(u, loop, int64(min(turn, 1e9)), starts)
		}
	}
	return nil
}

// workEstimate guesses at CPU cycles.
type workEstimate struct {
	unit  *stage.Unit
	calls map[mlir.Op]float64
	// ordered is set by work that prints or awaits, which stays on one thread so that its order is the source's.
	ordered bool
}

func (w *workEstimate) inside(op mlir.Op) (cycles float64) {
	for _, region := range op.Regions() {
		for _, block := range region.Blocks() {
			for _, inner := range block.Ops() {
				cycles += w.of(inner)
			}
		}
	}
	return cycles
}

func (w *workEstimate) of(op mlir.Op) float64 {
	name := op.Attr("callee").Text()
	w.ordered = w.ordered || op.Is("vector.print") || op.Dialect() == "async" || isPrinter(name) || name == "puts"
	switch {
	case op.Is("scf.for", "scf.parallel", "scf.while"):
		trips, counted := tripCount(op)
		if !counted {
			return max(trips*w.inside(op), unknownCycles)
		}
		return trips * w.inside(op)
	case op.Is("func.call", "llvm.call", "func.call_indirect"):
		callee := w.unit.Symbol(name)
		if _, known := w.calls[callee]; !known {
			// Set first, so that recursion ends.
			if w.calls[callee] = unknownCycles; !callee.IsNull() && !callee.Body().IsNull() {
				w.calls[callee] = w.inside(callee)
			}
		}
		return w.calls[callee]
	case op.Is("memref.copy"):
		if count := op.Operand(0).Type().Count(); count != mlir.Dynamic {
			return float64(count)
		}
		return unknownTrips
	case op.Dialect() == "math":
		return 20
	}
	return 1 + w.inside(op)
}

// tripCount returns how often a loop turns, and whether that is more than a guess.
func tripCount(loop mlir.Op) (trips float64, counted bool) {
	var bounds [][]mlir.Value
	switch operands := loop.Operands(); loop.Name() {
	case "scf.for":
		bounds = [][]mlir.Value{operands[0:1], operands[1:2], operands[2:3]}
	case "scf.parallel":
		bounds = loop.OperandGroups()
	default:
		return unknownTrips, false
	}
	trips, counted = 1, true
	for dim := range bounds[0] {
		lower, ok1 := bounds[0][dim].Constant()
		upper, ok2 := bounds[1][dim].Constant()
		step, ok3 := bounds[2][dim].Constant()
		if ok1 && ok2 && ok3 && step > 0 {
			trips *= max(0, math.Ceil(float64(upper-lower)/float64(step)))
		} else {
			trips, counted = trips*unknownTrips, false
		}
	}
	return trips, counted
}

// partialStarts returns the value from which each piece starts each reduction, if all are of a kind that has one.
func partialStarts(loop mlir.Op, strictFP bool) (starts []string, ok bool) {
	for _, region := range loop.Body().Terminator().Regions() {
		ops := region.Entry().Ops()
		t, args := region.Entry().Args()[0].Type(), region.Entry().Args()
		if len(ops) != 2 || t.IsShaped() || strictFP && t.IsFloat() {
			return nil, false
		}
		if operands := ops[0].Operands(); len(operands) != 2 || !isOneOf(args[0], operands...) || !isOneOf(args[1], operands...) {
			return nil, false
		}
		start, known := neutralElements[ops[0].Name()]
		if !known {
			return nil, false
		}
		starts = append(starts, start)
	}
	return starts, true
}

// neutralElements has an empty entry for an op that may see the loop's own initial value any number of times.
var neutralElements = map[string]string{
	"arith.addi": "0", "arith.xori": "0", "arith.muli": "1", "arith.addf": "-0.0", "arith.mulf": "1.0",
	"arith.andi": "", "arith.ori": "", "arith.minsi": "", "arith.maxsi": "", "arith.minui": "", "arith.maxui": "",
	"arith.minimumf": "", "arith.maximumf": "", "arith.minnumf": "", "arith.maxnumf": "",
}

// splitLoop wraps loop in a parallel loop over pieces, and narrows its bounds to one piece.
func splitLoop(u *stage.Unit, loop mlir.Op, turnCycles int64, starts []string) {
	groups := loop.OperandGroups()
	lower, upper, step, initial := groups[0], groups[1], groups[2], groups[3]
	rank := len(lower)

	// Dimensions are cut from the outermost on, until there are enough pieces.
	pieces, cost := constantIndex(loop, 1), constantIndex(loop, turnCycles)
	trips, cuts := make([]mlir.Value, rank), make([]mlir.Value, rank)
	for dim := range rank {
		v := loop.Splice(fmt.Sprintf(`
			%%zero = arith.constant 0 : index
			%%one = arith.constant 1 : index
			%%most = arith.constant %d : index
			%%span = arith.subi %%in1, %%in0 : index
			%%length = arith.maxsi %%span, %%zero : index
			%%trips = index.ceildivu %%length, %%in2
			%%room = arith.divui %%most, %%in3 : index
			%%wanted = arith.minui %%trips, %%room : index
			%%cuts = arith.maxui %%wanted, %%one : index
			%%pieces = arith.muli %%in3, %%cuts : index
			%%share = index.ceildivu %%trips, %%cuts
			%%cost = arith.muli %%in4, %%share : index
			return %%trips, %%cuts, %%pieces, %%cost : index, index, index, index`, maxPieces), lower[dim], upper[dim], step[dim], pieces, cost)
		trips[dim], cuts[dim], pieces, cost = v[0], v[1], v[2], v[3]
	}
	partials := make([]mlir.Value, len(initial))
	for i, v := range initial {
		partials[i] = loop.Splice(fmt.Sprintf("%%p = memref.alloca() : memref<%dx%s>\nreturn %%p : memref<%[1]dx%[2]s>", maxPieces, v.Type()))[0]
	}
	zero, one := constantIndex(loop, 0), constantIndex(loop, 1)
	loop.Splice("scf.for %piece = %in0 to %in1 step %in2 {}", zero, pieces, one)
	outer := one.Def().Next()
	after, piece, end := loop.Next(), outer.Body().Args()[0], outer.Body().Terminator()
	loop.MoveBefore(end)

	rest := piece
	for dim := rank - 1; dim >= 0; dim-- {
		v := loop.Splice(`
			%one = arith.constant 1 : index
			%this = arith.remui %in0, %in1 : index
			%rest = arith.divui %in0, %in1 : index
			%next = arith.addi %this, %one : index
			%a = arith.muli %this, %in2 : index
			%b = arith.muli %next, %in2 : index
			%first = arith.divui %a, %in1 : index
			%last = arith.divui %b, %in1 : index
			%c = arith.muli %first, %in4 : index
			%d = arith.muli %last, %in4 : index
			%from = arith.addi %in3, %c : index
			%to = arith.addi %in3, %d : index
			return %rest, %from, %to : index, index, index`, rest, cuts[dim], trips[dim], lower[dim], step[dim])
		rest = v[0]
		loop.SetOperand(dim, v[1])
		loop.SetOperand(rank+dim, v[2])
	}
	for i, start := range starts {
		t, combine := initial[i].Type(), loop.Body().Terminator().Regions()[i].Entry().First().Name()
		if start != "" {
			loop.SetOperand(3*rank+i, loop.Splice(fmt.Sprintf("%%s = arith.constant %s : %s\nreturn %%s : %[2]s", start, t))[0])
		}
		loop.Result(i).ReplaceWith(after.Splice(fmt.Sprintf(`%%all = scf.for %%piece = %%in0 to %%in1 step %%in2 iter_args(%%sum = %%in3) -> %s {
			%%part = memref.load %%in4[%%piece] : %s
			%%next = %s %%sum, %%part : %[1]s
			scf.yield %%next : %[1]s
		}
		return %%all : %[1]s`, t, partials[i].Type(), combine), zero, pieces, one, initial[i], partials[i])[0])
		end.Splice(fmt.Sprintf("memref.store %%in0, %%in1[%%in2] : %s", partials[i].Type()), loop.Result(i), partials[i], piece)
	}
	u.Parallelize(outer, cost)
}
