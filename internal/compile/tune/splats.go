package tune

import (
	"fmt"
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/tune/kernel"
)

// largeSplatBytes is the size from which writing a constant out takes longer than compiling the code to fill it.
const largeSplatBytes = 128 << 10

// fillSplatsLazily takes large constants of one repeated value out of the Program. Each becomes zeroed memory, which
// the first code to ask for it fills.
func (k kernels) fillSplatsLazily() {
	users := map[string][]mlir.Op{}
	for _, user := range k.Module.Named("memref.get_global") {
		name := user.Attr("name").Text()
		users[name] = append(users[name], user)
	}
	for _, global := range k.Module.Named("memref.global") {
		t, value := global.Attr("type").Type(), global.Attr("initial_value").Splat()
		uses := users[global.Symbol()]
		if value.IsNull() || !global.HasAttr("constant") || global.Attr("sym_visibility").Text() != "private" ||
			!isPlain(t) || !t.HasIdentityLayout() || t.Count()*int64(elemOf(t).Size()) < largeSplatBytes ||
			global.Parent() != k.Module || slices.ContainsFunc(uses, func(user mlir.Op) bool { return !onHost(k.Unit, user) }) {
			continue
		}
		global.RemoveAttr("constant")
		global.Mark("initial_value")
		flag := k.FreshName("mlirjit.filled")
		k.Define(flag, global, func() string {
			return fmt.Sprintf("llvm.mlir.global internal @%s(0 : i64) : i64", flag)
		})
		for _, user := range uses {
			at := newSite(k.library, user)
			buffer := at.Address(at.input(user.Result(0)), t.String(), elemOf(t), kernel.Int(0))
			at.FillOnce(flag, buffer, t.Count(), constantOf(value, t))
			k.splice(at, user.Next())
		}
	}
}
