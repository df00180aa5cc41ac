package lower

import (
	"slices"

	"github.com/mlirjit/mlirjit/internal/compile/mlir"
	"github.com/mlirjit/mlirjit/internal/compile/stage"
)

// ownership follows buffers through a module, to learn who must free each.
type ownership struct {
	unit      *stage.Unit
	functions map[mlir.Op]*summary
}

func newOwnership(u *stage.Unit) *ownership { return &ownership{u, map[mlir.Op]*summary{}} }

// summary is what a caller needs to know of a function.
type summary struct {
	// takes marks the parameters that the function may free or keep.
	takes   []bool
	results []origins
}

// origins says where a function's result may come from.
type origins struct {
	params []int
	global bool
	// temporaries counts the buffers of ours that it may be; shared is set if another result may be one of them too.
	temporaries int
	shared      bool
	// program is set if it may be a buffer that the program itself manages.
	program bool
}

// ours reports whether the caller can tell, from the pointer, that the result is a temporary for it to free.
func (o origins) ours() bool { return o.temporaries > 0 && !o.program }

// alwaysOurs reports whether the caller need not even look.
func (o origins) alwaysOurs() bool { return o.ours() && o.params == nil && !o.global && !o.shared }

// aliases is all that may refer to one buffer within its function.
type aliases struct {
	values []mlir.Value
	users  []mlir.Op
	// returned lists the function's results that it may be.
	returned []int
	// frees are the program's own, and kept is set if it may hold on to the buffer or free it out of sight.
	frees []mlir.Op
	kept  bool
}

// taken reports whether the buffer is the program's to free, so that we must not.
func (a aliases) taken() bool { return a.kept || a.frees != nil }

// follow finds the aliases of a buffer.
func (o *ownership) follow(buffer mlir.Value) aliases {
	a := aliases{values: []mlir.Value{buffer}}
	seen := map[mlir.Value]bool{buffer: true}
	add := func(values ...mlir.Value) {
		for _, v := range values {
			if !seen[v] && v.Type().IsMemRef() {
				seen[v] = true
				a.values = append(a.values, v)
			}
		}
	}
	for i := 0; i < len(a.values); i++ {
		for _, use := range a.values[i].Uses() {
			op := use.Op
			a.users = append(a.users, op)
			switch {
			case op.Is("func.return"):
				a.returned = append(a.returned, use.Index)
			case op.Is("memref.dealloc"):
				a.frees = append(a.frees, op)
			case op.Is("memref.store") && use.Index == 0,
				op.Is("memref.realloc", "bufferization.dealloc", "gpu.dealloc", "scf.reduce",
					"memref.extract_aligned_pointer_as_index", "ptr.to_ptr", "builtin.unrealized_conversion_cast",
					"async.call", "async.yield", "async.return", "async.runtime.store"):
				a.kept = true
			case op.Is("bufferization.clone"):
			case o.callee(op) != nil:
				callee := o.callee(op)
				a.kept = a.kept || callee.takes[use.Index]
				for j, result := range callee.results {
					if slices.Contains(result.params, use.Index) {
						add(op.Result(j))
					}
				}
			case op.Dialect() == "cf":
				for _, successor := range op.Successors() {
					add(successor.Args()...)
				}
			case op.Next().IsNull():
				add(forwarded(use, op.Parent())...)
			case len(op.Regions()) > 0:
				add(forwarded(use, op)...)
			default:
				add(op.Results()...)
			}
		}
	}
	return a
}

// forwarded returns the results and the region arguments of holder that may receive an operand. In every op of structured
// control flow, those lists line up with the forwarded operands at their ends.
func forwarded(use mlir.Use, holder mlir.Op) (receivers []mlir.Value) {
	fromEnd := len(use.Op.Operands()) - use.Index
	lists := [][]mlir.Value{holder.Results()}
	for _, region := range holder.Regions() {
		if entry := region.Entry(); !entry.IsNull() {
			lists = append(lists, entry.Args())
		}
	}
	for _, list := range lists {
		if len(list) >= fromEnd {
			receivers = append(receivers, list[len(list)-fromEnd])
		}
	}
	return receivers
}

// callee returns the summary of the function that op calls, if it is a call of one that the module defines.
func (o *ownership) callee(op mlir.Op) *summary {
	if !op.Is("func.call") {
		return nil
	}
	return o.functions[o.unit.Symbol(op.Attr("callee").Text())]
}

// summarize learns every function's summary. They only grow, so repeating until nothing changes ends, recursion included.
func (o *ownership) summarize(functions []mlir.Op) {
	callers := map[*summary][]mlir.Op{}
	for _, f := range functions {
		params, results := f.Attr("function_type").Type().Signature()
		o.functions[f] = &summary{make([]bool, len(params)), make([]origins, len(results))}
	}
	for _, f := range functions {
		for _, call := range f.Named("func.call") {
			callers[o.callee(call)] = append(callers[o.callee(call)], f)
		}
	}
	pending, queued := slices.Clone(functions), map[mlir.Op]bool{}
	for len(pending) > 0 {
		f := pending[0]
		pending, queued[f] = pending[1:], false
		if !o.update(f) {
			continue
		}
		for _, caller := range callers[o.functions[f]] {
			if !queued[caller] {
				pending, queued[caller] = append(pending, caller), true
			}
		}
	}
}

// update grows the summary of f from those of its callees, and reports whether it changed.
func (o *ownership) update(f mlir.Op) (changed bool) {
	s := o.functions[f]
	set := func(flag *bool, value bool) {
		changed = changed || value && !*flag
		*flag = *flag || value
	}
	for i, param := range f.Body().Args() {
		if !param.Type().IsMemRef() {
			continue
		}
		a := o.follow(param)
		set(&s.takes[i], a.taken())
		for _, j := range a.returned {
			if !slices.Contains(s.results[j].params, i) {
				s.results[j].params, changed = append(s.results[j].params, i), true
			}
		}
	}
	temporaries := make([]int, len(s.results))
	for _, b := range o.buffers(f) {
		a := o.follow(b.value)
		returned := slices.Compact(slices.Sorted(slices.Values(a.returned)))
		for _, j := range returned {
			result := &s.results[j]
			set(&result.global, b.global)
			set(&result.program, b.program || b.temporaries > 0 && a.taken())
			set(&result.shared, b.shared || b.temporaries > 0 && len(returned) > 1)
			temporaries[j] += min(b.temporaries, 1)
		}
	}
	for j, count := range temporaries {
		changed = changed || count > s.results[j].temporaries
		s.results[j].temporaries = max(count, s.results[j].temporaries)
	}
	return changed
}

// buffer is a value with which a buffer enters a function, other than as a parameter.
type buffer struct {
	value mlir.Value
	origins
}

func (o *ownership) buffers(function mlir.Op) (buffers []buffer) {
	for _, op := range function.All() {
		for i, v := range op.Results() {
			if !v.Type().IsMemRef() {
				continue
			}
			var from origins
			switch {
			case op.Is("memref.alloc") && !op.HasAttr(programsBuffer):
				from.temporaries = 1
			case op.Is("memref.get_global"):
				from.global = true
			case o.callee(op) != nil:
				from = o.callee(op).results[i]
			case op.Dialect() == "scf", op.Dialect() == "affine" && len(op.Regions()) > 0,
				op.Is("memref.cast", "memref.subview", "memref.view", "memref.reshape", "memref.reinterpret_cast", "memref.transpose",
					"memref.expand_shape", "memref.collapse_shape", "memref.assume_alignment", "memref.extract_strided_metadata",
					"memref.memory_space_cast", "memref.alloca_scope", "arith.select", "vector.type_cast"):
				// These only pass on a buffer that entered elsewhere.
				continue
			default:
				from.program = true
			}
			buffers = append(buffers, buffer{v, from})
		}
	}
	return buffers
}
