package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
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
		return fmt.Errorf("%s: argument %d is %s, but was given %.60s: %w", fn.Name, i+1, fn.Params[i], texts[i], err)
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

// openFiles are those that Sources have yet to read.
type openFiles []*os.File

func (files *openFiles) close() {
	for _, file := range *files {
		file.Close()
	}
}

// value reads the text of an --arg or an --expect, for a value of type t.
func (files *openFiles) value(text string, t artifact.Type) (array.Source, error) {
	switch {
	case !array.Supported(t.Elem):
		return array.Source{}, fmt.Errorf("the command line has no way to give a value of %s", t.Elem)
	case isPath(text):
		return files.open(text)
	case strings.Contains(text, "="):
		return array.Literal(text)
	case t.IsBuffer():
		return array.Source{}, fmt.Errorf("an array is a .npy file, or a literal such as %s=0", strings.ReplaceAll(literalType(t), "?", "4"))
	default:
		return array.Number(t.Elem, text), nil
	}
}

// isPath takes any name with a slash for a file too, which lets in a shell's <(...).
func isPath(text string) bool {
	lower := strings.ToLower(text)
	return strings.Contains(text, "/") || slices.ContainsFunc([]string{".npy", ".npz"}, func(suffix string) bool {
		return strings.HasSuffix(lower, suffix)
	})
}

func (files *openFiles) open(path string) (array.Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return array.Source{}, errors.Unwrap(err)
	}
	*files = append(*files, file)
	size := int64(array.UnknownSize)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	return array.ReadNPY(file, size)
}
