package codegen

import (
	"fmt"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/compile/llvm"
)

// This file writes the functions that move values between a frame and the native calling convention.

const (
	wordSize = 8

	changedSignature = "the pipeline changed its signature"
)

// frame walks over the words of a frame.
type frame struct {
	llvm.Builder
	module llvm.Module
	base   llvm.Value
	word   int
}

func (g *generator) words(types ...llvm.Type) int {
	total := 0
	for _, t := range types {
		total += wordsOf(g.module, t)
	}
	return total
}

func wordsOf(module llvm.Module, t llvm.Type) int {
	return (module.SizeOf(t) + wordSize - 1) / wordSize
}

// advance returns the address of the next value, of type t, and the type to store it as: integers fill whole words.
func (f *frame) advance(t llvm.Type) (llvm.Value, llvm.Type) {
	address, words := f.Offset(f.base, f.word*wordSize), wordsOf(f.module, t)
	f.word += words
	if t.IntBits() > 0 {
		t = f.module.Context().Int(64 * words)
	}
	return address, t
}

func (f *frame) read(t llvm.Type) llvm.Value {
	address, stored := f.advance(t)
	v := f.Load(stored, address, wordSize)
	if stored != t {
		v = f.Resize(v, t)
	}
	return v
}

func (f *frame) write(v llvm.Value) {
	address, stored := f.advance(v.Type())
	if stored != v.Type() {
		v = f.Resize(v, stored)
	}
	f.Store(v, address, wordSize)
}

// resultTypes undoes the packing of several results into one structure.
func (g *generator) resultTypes(returned llvm.Type, count int) []llvm.Type {
	switch {
	case returned == g.ctx.Void():
		return nil
	case count > 1:
		return returned.Fields()
	default:
		return []llvm.Type{returned}
	}
}

// addThunk adds a function that the manifest points to. It is not optimised: that would cost more time in each compile
// than it saves in calls, and would copy the callee into it.
func (g *generator) addThunk(kind string, t llvm.Type, offset *artifact.Offset) llvm.Value {
	thunk := g.module.AddFunction(fmt.Sprintf("mlirjit.%s.%d", kind, len(g.offsets)), t)
	thunk.AddAttribute("optnone", 0)
	thunk.AddAttribute("noinline", 0)
	g.locate(thunk, offset)
	return thunk
}

func (g *generator) addEntry(f *artifact.Function) {
	callee := g.functions[f.Name]
	if callee.IsNull() || callee.IsDeclaration() {
		f.Uncallable = "the pipeline removed it"
		return
	}
	params, results := callee.ValueType().Params(), g.resultTypes(callee.ValueType().Result(), len(f.Results))
	if g.words(params...) != artifact.Words(f.Params) || g.words(results...) != artifact.Words(f.Results) {
		f.Uncallable = changedSignature
		return
	}
	entry := g.addThunk("entry", llvm.FunctionType(g.ctx.Void(), g.ctx.Ptr()), &f.Entry)
	at := frame{Builder: entry.Define(), module: g.module, base: entry.Params()[0]}
	defer at.Close()
	var args []llvm.Value
	for _, t := range params {
		args = append(args, at.read(t))
	}
	returned := at.Call(callee, args...)
	for i := range results {
		if len(results) > 1 {
			at.write(at.Extract(returned, i))
		} else {
			at.write(returned)
		}
	}
	at.Return(llvm.Value{})
}

func (g *generator) addHostStub(h *artifact.Host, index int) {
	imported := g.functions[cInterfacePrefix+h.Name]
	byPointer := !imported.IsNull() && imported.IsDeclaration() && !g.surface.named[cInterfacePrefix+h.Name]
	if !byPointer {
		imported = g.functions[h.Name]
	}
	if imported.IsNull() || !imported.IsDeclaration() {
		// Nothing uses it, and lowering dropped it. The host may still define it.
		imported = llvm.Value{}
	} else {
		h.Symbol = symbolOf(imported.Name())
	}
	if imported.IsNull() || len(imported.Users()) == 0 {
		g.unusedHosts = append(g.unusedHosts, h)
		return
	}

	signature := imported.ValueType()
	params, returned := signature.Params(), signature.Result()
	// A C interface takes a pointer to each buffer's descriptor, and returns a structure through a first parameter.
	resultByPointer := byPointer && len(params) == len(h.Params)+1
	results := g.resultTypes(returned, len(h.Results))
	if !byPointer && g.words(params...) != artifact.Words(h.Params) || !resultByPointer && g.words(results...) != artifact.Words(h.Results) {
		h.Uncallable = changedSignature
		return
	}
	if resultByPointer {
		results = g.layouts(h.Results)
		if returned = results[0]; len(results) > 1 {
			returned = g.ctx.Struct(results...)
		}
	}

	stub := g.addThunk("host", signature, &h.Stub)
	stub.CopyConvention(imported)
	at := frame{Builder: stub.Define(), module: g.module}
	defer at.Close()
	at.base = at.Alloca(g.ctx.Int(64).Array(artifact.Words(h.Params) + artifact.Words(h.Results)))
	args := stub.Params()
	if resultByPointer {
		args = args[1:]
	}
	for i, arg := range args {
		if byPointer && h.Params[i].IsBuffer() {
			arg = at.Load(g.ctx.Int(64).Array(h.Params[i].Words()), arg, wordSize)
		}
		at.write(arg)
	}
	callHost := g.module.Declare(artifact.CallHost, llvm.FunctionType(g.ctx.Void(), g.ctx.Int(64), g.ctx.Ptr()))
	at.Call(callHost, g.ctx.Int(64).Const(int64(index)), at.base)
	result := at.readResults(returned, results)
	if resultByPointer {
		at.Store(result, stub.Params()[0], 1)
		result = llvm.Value{}
	}
	at.Return(result)
}

func (f *frame) readResults(returned llvm.Type, results []llvm.Type) llvm.Value {
	switch len(results) {
	case 0:
		return llvm.Value{}
	case 1:
		return f.read(returned)
	}
	packed := returned.Zero()
	for i, t := range results {
		packed = f.Insert(packed, f.read(t), i)
	}
	return packed
}

// layouts returns types that are laid out in memory as values of these are.
func (g *generator) layouts(types []artifact.Type) (laidOut []llvm.Type) {
	for _, t := range types {
		switch {
		case t.IsBuffer():
			laidOut = append(laidOut, g.ctx.Int(64).Array(t.Words()))
		case t.Elem.Class == artifact.Complex:
			laidOut = append(laidOut, g.ctx.Int(t.Elem.Bits/2).Array(2))
		default:
			laidOut = append(laidOut, g.ctx.Int(t.Elem.Bits))
		}
	}
	return laidOut
}

// addIdleStub gives the host functions that are never called one stub between them.
func (g *generator) addIdleStub() {
	if len(g.unusedHosts) == 0 {
		return
	}
	stub := g.addThunk("host", llvm.FunctionType(g.ctx.Void()), &g.unusedHosts[0].Stub)
	b := stub.Define()
	defer b.Close()
	b.Return(llvm.Value{})
	for _, h := range g.unusedHosts[1:] {
		g.locate(stub, &h.Stub)
	}
}
