package main

import (
	"fmt"
	"strings"

	"github.com/mlirjit/mlirjit/internal/array"
	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

// readArguments checks every argument's type before it reads any elements.
func (f *callFlags) readArguments(fn *artifact.Function) ([]call.Array, error) {
	if err := call.Callable(fn); err != nil {
		return nil, err
	}
	texts := f.arguments
	if len(texts) == 0 && f.invent {
		texts = inventTypes(fn.Params)
	}
	if len(texts) != len(fn.Params) {
		return nil, fmt.Errorf("%s%s takes %s, but was given %d with --arg",
			fn.Name, fn.Signature, count(len(fn.Params), "argument"), len(texts))
	}
	failure := func(i int, err error) error {
		return fmt.Errorf("%s: argument %d is %s, but was given %s: %w", fn.Name, i+1, fn.Params[i], brief(texts[i]), err)
	}

	var files openFiles
	defer files.close()
	sources, arguments := make([]array.Source, len(texts)), make([]call.Array, len(texts))
	for i, text := range texts {
		var err error
		if f.invent && isType(text) {
			sources[i], err = array.RandomOf(text, uint64(i))
		} else {
			sources[i], err = files.value(text, fn.Params[i])
		}
		if err != nil {
			return nil, failure(i, err)
		}
		arguments[i] = sources[i].Outline()
	}
	if err := call.Check(fn, arguments); err != nil {
		return nil, err
	}
	for i, source := range sources {
		loaded, err := source.Load()
		if err != nil {
			return nil, failure(i, err)
		}
		arguments[i] = call.Array(loaded)
	}
	return arguments, nil
}

func isType(text string) bool {
	_, err := array.RandomOf(text, 0)
	return err == nil
}

// inventTypes gives every size that the types leave open the same value, so that they agree with each other.
func inventTypes(params []artifact.Type) []string {
	size := 256
	texts := make([]string, len(params))
	for i, t := range params {
		texts[i] = literalType(t)
		if strings.Count(texts[i], "?") > 2 {
			size = 16
		}
	}
	for i := range texts {
		texts[i] = strings.ReplaceAll(texts[i], "?", fmt.Sprint(size))
	}
	return texts
}

// literalType spells t as a literal starts, with "?" for an open size.
func literalType(t artifact.Type) string {
	if t.Unranked {
		t.Shape = []int64{artifact.Dynamic}
	}
	text := artifact.Type{Kind: artifact.Tensor, Elem: t.Elem, Shape: t.Shape}.String()
	return text[len("tensor<") : len(text)-len(">")]
}
