package codegen

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/mlirjit/mlirjit/internal/compile/llvm"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// escaped starts a symbol that is spelled in hexadecimal, because the linker would read "@" in it as the start of a
// version, or the assembler a leading ".L" as a label of its own.
const escaped = "mlirjit.hex."

// symbolOf returns the symbol that a function or a global stands for. A leading byte 1 only tells LLVM to keep the rest.
func symbolOf(name string) string {
	if digits, ok := strings.CutPrefix(name, escaped); ok {
		decoded, _ := hex.DecodeString(digits)
		name = string(decoded)
	}
	return strings.TrimPrefix(name, "\x01")
}

// settleNames renames what the linker or libm would take for something else.
func (g *generator) settleNames() {
	g.functions = map[string]llvm.Value{}
	for _, v := range slices.Concat(g.module.Functions(), g.module.Globals()) {
		name := v.Name()
		if v.IsFunction() {
			g.functions[name] = v
		}
		if g.forEngine() && (strings.Contains(name, "@") || strings.HasPrefix(name, ".L")) {
			v.SetName(escaped + hex.EncodeToString([]byte(name)))
		}
	}
	for _, name := range libmNames {
		for _, suffix := range []string{"", "f", "l", "f128"} {
			g.reserveForLibm(name + suffix)
		}
	}
}

// libmNames are the functions that math ops end up calling, without the suffix for their float type.
var libmNames = strings.Fields(`acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 floor fma
	fmax fmin fmod ldexp log log10 log1p log2 pow round roundeven sin sincos sinh sqrt tan tanh trunc`)

// reserveForLibm sees that a math op reaches libm, even from a function of the module that has the name it needs.
func (g *generator) reserveForLibm(name string) {
	own, wanted := g.functions[name], g.functions[stage.LibmPrefix+name]
	if !own.IsNull() && !own.IsDeclaration() && g.forEngine() && g.unit.Options.Runner == nil {
		own.SetName(name + ".own")
		own = llvm.Value{}
	}
	switch {
	case wanted.IsNull():
	case own.IsNull():
		wanted.SetName(name)
	default:
		wanted.ReplaceWith(own)
		wanted.Erase()
	}
}
