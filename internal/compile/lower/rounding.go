package lower

import (
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// roundsAway holds, for each rounding mode but the default, when the nearest value is to be replaced by its neighbour on
// the other side of the exact one.
var roundsAway = map[int64]string{
	1: "%wrong = arith.cmpf ogt, %back, %in0 : WIDE",
	2: "%wrong = arith.cmpf olt, %back, %in0 : WIDE",
	3: "%wrong = arith.cmpf ogt, %backSize, %size : WIDE",
	4: `%far = arith.extf %other : NARROW to WIDE
		%up = arith.subf %far, %in0 : WIDE
		%down = arith.subf %in0, %back : WIDE
		%tie = arith.cmpf oeq, %up, %down : WIDE
		%wrong = arith.andi %tie, %grow : FLAG`,
}

func hasRoundingMode(op mlir.Op) bool {
	return op.HasAttr("roundingmode") && !isSmallFloat(op.Result(0).Type().Elem()) && op.Result(0).Type().Elem().Bits() <= 64
}

// applyRoundingModes rounds to nearest and then corrects. To LLVM, a mode is only a promise about the processor's state.
func applyRoundingModes(u *stage.Unit) error {
	for _, op := range u.Module.Named("arith.truncf") {
		if !hasRoundingMode(op) {
			continue
		}
		ctx, narrow := op.Context(), op.Result(0).Type()
		text := "%r = arith.truncf %in0 : WIDE to NARROW"
		if test := roundsAway[op.Attr("roundingmode").Int()]; test != "" {
			text = `%near = arith.truncf %in0 : WIDE to NARROW
				%back = arith.extf %near : NARROW to WIDE
				%size = math.absf %in0 : WIDE
				%backSize = math.absf %back : WIDE
				%grow = arith.cmpf olt, %backSize, %size : WIDE
				%shrink = arith.cmpf ogt, %backSize, %size : WIDE
				%more = arith.extui %grow : FLAG to BITS
				%less = arith.extui %shrink : FLAG to BITS
				%step = arith.subi %more, %less : BITS
				%bits = arith.bitcast %near : NARROW to BITS
				%next = arith.addi %bits, %step : BITS
				%other = arith.bitcast %next : BITS to NARROW
				` + test + "\n%r = arith.select %wrong, %other, %near : FLAG, NARROW"
		}
		op.Rewrite(strings.NewReplacer("WIDE", op.Operand(0).Type().String(), "NARROW", narrow.String(),
			"FLAG", narrow.WithElem(ctx.Type("i1")).String(),
			"BITS", narrow.WithElem(ctx.Type(fmt.Sprint("i", narrow.Elem().Bits()))).String()).Replace(text + "\nreturn %r : NARROW"))
	}
	return nil
}
