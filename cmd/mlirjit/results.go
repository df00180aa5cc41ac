package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlirjit/mlirjit/internal/array"
	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/run/call"
)

// resultFlags say what becomes of a call's results.
type resultFlags struct {
	outs, expects []string
	tolerance     array.Tolerance
	changed       func(flag string) bool
}

func (f *resultFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.outs, "out", nil, "write the next result to this .npy `file`; arg2=FILE writes the memref %arg2")
	flags.StringArrayVar(&f.expects, "expect", nil, "fail unless the next result is close to this `value`, given as for --arg")
	flags.Float64Var(&f.tolerance.Absolute, "atol", 0, "the absolute `tolerance` of --expect (default: 1e-5 for f32, more for large values)")
	flags.Float64Var(&f.tolerance.Relative, "rtol", 0, "the relative `tolerance` of --expect (default: 1e-4 for f32)")
	f.changed = flags.Changed
}

// output is a result, or a memref argument as the call left it.
type output struct {
	name string
	t    artifact.Type
	// value is set after the call, unless this is an argument.
	value array.Array

	path string

	// wantText is empty if nothing is expected.
	wantText  string
	want      array.Array
	tolerance array.Tolerance
}

// outputs are a function's results and then its arguments.
type outputs struct {
	all     []output
	results int
}

// plan matches --out and --expect with what the call gives, so that a mistake shows before anything runs.
func (f *resultFlags) plan(v *invocation) (*outputs, error) {
	v.mustReturn = v.mustReturn || len(f.outs)+len(f.expects) > 0
	fn := v.function
	o := &outputs{results: len(fn.Results)}
	for i, t := range fn.Results {
		if !array.Supported(t.Elem) {
			return nil, fmt.Errorf("%s returns %s, which the command line cannot print", fn.Name, t)
		}
		o.all = append(o.all, output{name: fmt.Sprint("result ", i+1), t: t})
	}
	for i, t := range fn.Params {
		o.all = append(o.all, output{name: fmt.Sprint("%arg", i), t: t, value: array.Array(v.arguments[i])})
	}

	written := destinations{source: v.sourcePath}
	err := o.assign(fn, "--out", f.outs, func(out *output, path string) error {
		if out.path != "" {
			return usagef("--out is given twice for %s", out.name)
		}
		out.path = path
		return cmp.Or(cannot("write", path, array.CheckNPY(out.t.Elem)), written.add(path))
	})
	if err != nil {
		return nil, err
	}
	return o, o.assign(fn, "--expect", f.expects, f.expect)
}

func (f *resultFlags) expect(out *output, text string) error {
	var files openFiles
	defer files.close()
	source, err := files.value(text, out.t)
	if err == nil {
		out.want, err = source.Load()
	}
	if err != nil {
		return fmt.Errorf("--expect %s: %w", brief(text), err)
	}
	out.wantText, out.tolerance = brief(text), array.DefaultTolerance(out.want)
	if f.changed("atol") {
		out.tolerance.Absolute = f.tolerance.Absolute
	}
	if f.changed("rtol") {
		out.tolerance.Relative = f.tolerance.Relative
	}
	return nil
}

// assign gives each of a flag's values to its output: the argument that it names, or else the next result. There must be
// one for each result, or one for each that is an array.
func (o *outputs) assign(fn *artifact.Function, flag string, values []string, give func(*output, string) error) error {
	var unnamed []string
	for _, value := range values {
		name, rest, _ := strings.Cut(value, "=")
		digits, named := strings.CutPrefix(strings.TrimPrefix(name, "%"), "arg")
		i, err := strconv.Atoi(digits)
		switch {
		case value == "" || named && err == nil && rest == "":
			return usagef("%s needs a value", flag)
		case !named || err != nil:
			unnamed = append(unnamed, value)
		case i < 0 || i >= len(fn.Params) || !isOutput(fn.Params[i]):
			return fmt.Errorf("%s %s: %%arg%d of %s%s is not a memref with the default layout", flag, value, i, fn.Name, fn.Signature)
		default:
			if err := give(&o.all[o.results+i], rest); err != nil {
				return err
			}
		}
	}
	if len(unnamed) == 0 {
		return nil
	}
	var targets []*output
	for i := range o.results {
		if len(unnamed) == o.results || o.all[i].t.IsBuffer() {
			targets = append(targets, &o.all[i])
		}
	}
	if len(targets) != len(unnamed) {
		hint := ""
		if i := slices.IndexFunc(fn.Params, isOutput); i >= 0 {
			hint = fmt.Sprintf("; for a memref argument, name it, as in %s arg%d=%s", flag, i, brief(unnamed[0]))
		}
		return fmt.Errorf("%s%s has %s, but was given %d with %s%s", fn.Name, fn.Signature, count(o.results, "result"), len(unnamed), flag, hint)
	}
	for i, target := range targets {
		if err := give(target, unnamed[i]); err != nil {
			return err
		}
	}
	return nil
}

// isOutput reports whether the call changes an argument of this type in the array that was read for it.
func isOutput(param artifact.Type) bool { return param.Kind == artifact.MemRef && param.Layout == nil }

func (o *outputs) setResults(results []call.Array) {
	for i, result := range results {
		o.all[i].value = array.Array(result)
	}
}

// deliver checks the outputs and then, if all is as expected, writes their files. It prints the rest of the results.
func (o *outputs) deliver(w io.Writer) error {
	var text strings.Builder
	var files []newFile
	var failures []error
	for i, out := range o.all {
		if out.path != "" {
			files = append(files, newFile{out.path, out.value.WriteNPY})
		}
		switch {
		case out.wantText != "":
			verdict, err := out.check()
			text.WriteString(verdict)
			failures = append(failures, err)
		case out.path != "" || i >= o.results:
		case out.t.IsBuffer():
			text.WriteString(out.value.String() + "\n")
		default:
			text.WriteString(out.value.Scalar() + "\n")
		}
	}
	if text.Len() > 0 {
		_, err := io.WriteString(w, text.String())
		failures = append(failures, cannot("write", "the results", err))
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return replaceFiles(files...)
}

// check returns a line to print if the output is as expected.
func (out *output) check() (string, error) {
	comparison, err := array.Compare(out.value, out.want, out.tolerance)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s does not match %s: %w", out.name, out.wantText, err)
	case comparison.Outside > 0:
		return "", fmt.Errorf("%s does not match %s in %d of %s (--atol %g, --rtol %g)\n  worst: %s", out.name, out.wantText,
			comparison.Outside, count(out.value.Len(), "element"), out.tolerance.Absolute, out.tolerance.Relative, comparison.Worst)
	case comparison.Worst == "":
		return fmt.Sprintf("%s matches %s exactly\n", out.name, out.wantText), nil
	default:
		return fmt.Sprintf("%s matches %s; worst: %s\n", out.name, out.wantText, comparison.Worst), nil
	}
}
