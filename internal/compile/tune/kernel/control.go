package kernel

import (
	"fmt"
	"strconv"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// finished keeps LLVM from spending time on a loop that has its final shape.
const finished = "{loop_annotation = #llvm.loop_annotation<vectorize = <disable = true>, unroll = <disable = true>, isVectorized = true>}"

func (b *Builder) newBlock() string {
	b.blocks++
	return "^b" + strconv.Itoa(b.blocks)
}

func (b *Builder) enter(block string, params []Value) {
	clear(b.pure)
	if len(params) > 0 {
		block += "(" + b.declare(params) + ")"
	}
	b.Do("%s:", block)
}

func (b *Builder) successor(block string, args []Value) string {
	if len(args) == 0 {
		return block
	}
	names, types := b.list(args)
	return fmt.Sprintf("%s(%s : %s)", block, names, types)
}

// pick runs then or otherwise, and gives the values of the one that ran.
func (b *Builder) pick(condition Value, then, otherwise func() []Value) []Value {
	switch {
	case condition.is(1):
		return then()
	case condition.is(0):
		return otherwise()
	}
	yes, no, join := b.newBlock(), b.newBlock(), b.newBlock()
	b.Do("llvm.cond_br %s, %s, %s", condition, yes, no)
	b.enter(yes, nil)
	b.Do("llvm.br %s", b.successor(join, then()))
	b.enter(no, nil)
	others := otherwise()
	b.Do("llvm.br %s", b.successor(join, others))
	results := b.like(others)
	b.enter(join, results)
	return results
}

func (b *Builder) ifElse(condition Value, then, otherwise func()) {
	b.pick(condition, func() []Value { then(); return nil }, func() []Value { otherwise(); return nil })
}

func (b *Builder) when(condition Value, then func()) { b.ifElse(condition, then, func() {}) }

// doWhile runs body, which gives the next state, until it gives false.
func (b *Builder) doWhile(state []Value, body func(state []Value) (next []Value, again Value)) []Value {
	head, exit, params := b.newBlock(), b.newBlock(), b.like(state)
	b.Do("llvm.br %s", b.successor(head, state))
	b.enter(head, params)
	next, again := body(params)
	b.Do("llvm.cond_br %s, %s, %s %s", again, b.successor(head, next), exit, finished)
	b.enter(exit, nil)
	return next
}

// interval is the integers from begin, step apart, that are below end.
type interval struct{ begin, end, step Value }

func upTo(end Value) interval { return interval{Int(0), end, Int(1)} }

// fold threads state through body for each integer of r, which must not be empty.
func (b *Builder) fold(r interval, state []Value, body func(i Value, state []Value) []Value) []Value {
	if r.begin.known() && r.end.known() && r.step.known() && r.begin.n+r.step.n >= r.end.n {
		return body(r.begin, state)
	}
	return b.doWhile(append([]Value{r.begin}, state...), func(state []Value) ([]Value, Value) {
		next := body(state[0], state[1:])
		i := b.Add(state[0], r.step)
		return append([]Value{i}, next...), b.less(i, r.end)
	})[1:]
}

// foldAny is fold for an interval that may be empty.
func (b *Builder) foldAny(r interval, state []Value, body func(i Value, state []Value) []Value) []Value {
	return b.pick(b.less(r.begin, r.end), func() []Value { return b.fold(r, state, body) }, func() []Value { return state })
}

// each runs body for each integer of r, which must not be empty.
func (b *Builder) each(r interval, body func(i Value)) {
	b.fold(r, nil, func(i Value, _ []Value) []Value { body(i); return nil })
}

func (b *Builder) eachAny(r interval, body func(i Value)) {
	b.when(b.less(r.begin, r.end), func() { b.each(r, body) })
}

// threadedCycles is the least work that repays waking another thread.
const threadedCycles = 30_000

// parallel runs body for each task of [0, tasks), which must not be empty, on the module's threads. One task takes
// about cycles. The body writes with the Builder that it is given.
func (b *Builder) parallel(tasks, cycles Value, body func(b *Builder, task Value)) {
	if tasks.is(1) || tasks.known() && cycles.known() && tasks.n*cycles.n < threadedCycles {
		b.each(upTo(tasks), func(task Value) { body(b, task) })
		return
	}
	leading := []Value{b.toIndex(Int(0)), b.toIndex(tasks), b.toIndex(cycles)}
	b.outline(parallelFamily, leading, func(f *Builder, bounds []Value) {
		f.eachAny(interval{f.fromIndex(bounds[0]), f.fromIndex(bounds[1]), Int(1)}, func(task Value) { body(f, task) })
	})
}

// threads is the most threads that parallel uses.
func (b *Builder) threads() Value {
	b.library.declare(artifact.Threads, "() -> i64")
	return b.effect(i64, 0, "llvm.call @%s() : () -> i64", artifact.Threads)
}
