package tune

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/tune/kernel"
)

// replaceWithGeneric puts a linalg.generic that computes s in the place of s's op.
func (s *structured) replaceWithGeneric() {
	var values []mlir.Value
	var maps, params []string
	var body strings.Builder
	scalars := make([]string, len(s.operands))
	for i, o := range s.operands {
		scalars[i] = scalarName(i)
		// An input that is also an output stays one where bufferization sees that it may be overwritten. Reading it as
		// the output would cost a copy if it may not.
		j := slices.IndexFunc(s.outputs(), o.equal)
		if i < s.firstOutput() && j >= 0 && !s.anyLoop(s.reduces) && !sameSubscripts(o.at, identity(s.loops)) {
			scalars[i] = scalarName(s.firstOutput() + j)
		} else if o.isCounter() {
			fmt.Fprintf(&body, "%s = linalg.index %d : index\n", scalars[i], loopOf(o.at[0]))
		} else {
			values, maps = append(values, o.value), append(maps, s.spellMap(o.at))
			params = append(params, scalars[i]+": "+string(o.elem()))
		}
	}
	s.spellResults(&body, scalars)

	iterators := make([]string, s.loops)
	for loop := range iterators {
		iterators[loop] = map[bool]string{false: `"parallel"`, true: `"reduction"`}[s.reduces(loop)]
	}
	names, types, inputs := strings.Split(mlir.Names("%in", len(values)), ", "), mlir.TypesOf(values), len(values)-len(s.results)
	operands := fmt.Sprintf("outs(%s : %s)", strings.Join(names[inputs:], ", "), mlir.TypeList(types[inputs:]))
	if inputs > 0 {
		operands = fmt.Sprintf("ins(%s : %s) %s", strings.Join(names[:inputs], ", "), mlir.TypeList(types[:inputs]), operands)
	}
	results, resultTypes := mlir.Names("%r", len(s.results)), mlir.TypeList(types[inputs:])
	s.op.ReplaceWith(s.op.Splice(fmt.Sprintf(
		"%s = linalg.generic {indexing_maps = [%s], iterator_types = [%s]} %s {\n^body(%s):\n%s} -> (%s)\nreturn %s : %s",
		results, strings.Join(maps, ", "), strings.Join(iterators, ", "), operands,
		strings.Join(params, ", "), body.String(), resultTypes, results, resultTypes), values...)...)
}

func (s *structured) spellMap(subscripts []mlir.Linear) string {
	texts := make([]string, len(subscripts))
	for i, l := range subscripts {
		for loop, factor := range l.Factors {
			if factor != 0 {
				texts[i] += fmt.Sprintf("d%d * %d + ", loop, factor)
			}
		}
		texts[i] += strconv.FormatInt(l.Constant, 10)
	}
	return fmt.Sprintf("affine_map<(%s) -> (%s)>", mlir.Names("d", s.loops), strings.Join(texts, ", "))
}

// spellResults writes the ops of the body, given the name of each operand's scalar.
func (s *structured) spellResults(body *strings.Builder, scalars []string) {
	names := map[*kernel.Expr]string{}
	list := func(exprs []*kernel.Expr) (string, string) {
		var values, types []string
		for _, e := range exprs {
			values, types = append(values, names[e]), append(types, string(e.Type))
		}
		return strings.Join(values, ", "), strings.Join(types, ", ")
	}
	kernel.Walk(s.results, func(e *kernel.Expr) {
		names[e] = "%e" + strconv.Itoa(len(names))
		switch {
		case e.Op == kernel.Read:
			names[e] = scalars[e.Operand]
		case e.Op == kernel.Constant && e.Type == "i1":
			fmt.Fprintf(body, "%s = arith.constant %s\n", names[e], e.Text)
		case e.Op == kernel.Constant:
			fmt.Fprintf(body, "%s = arith.constant %s : %s\n", names[e], e.Text, e.Type)
		default:
			args, types := list(e.Args)
			fmt.Fprintf(body, "%s = %q(%s) %s : (%s) -> %s\n", names[e], e.Op, args, e.Text, types, e.Type)
		}
	})
	values, types := list(s.results)
	fmt.Fprintf(body, "linalg.yield %s : %s\n", values, types)
}

func scalarName(operand int) string { return "%s" + strconv.Itoa(operand) }
