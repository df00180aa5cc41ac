package mlirjit_test

import (
	"flag"
	"go/ast"
	"go/build"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strings"
	"testing"
)

var updateAPI = flag.Bool("update-api", false, "write the public API to testdata/api.txt")

// TestPublicAPI guards a promise: what testdata/api.txt lists is released, so lines may be added to it and never removed.
func TestPublicAPI(t *testing.T) {
	const path = "testdata/api.txt"
	have := publicAPI(t)
	if *updateAPI {
		must(t, os.WriteFile(path, []byte(strings.Join(have, "\n")+"\n"), 0o644))
	}
	listed := strings.Split(strings.TrimSpace(string(check(os.ReadFile(path))(t))), "\n")
	for _, line := range listed {
		if !slices.Contains(have, line) {
			t.Errorf("removed or changed, which breaks users: %s", line)
		}
	}
	for _, line := range have {
		if !slices.Contains(listed, line) {
			t.Errorf("new; if it is meant to be kept for good, list it with -update-api: %s", line)
		}
	}
}

// publicAPI has one line for each exported function, method, type, field, constant and variable.
func publicAPI(t *testing.T) (lines []string) {
	text := func(node any) string {
		var out strings.Builder
		must(t, format.Node(&out, token.NewFileSet(), node))
		return strings.Join(strings.Fields(out.String()), " ")
	}
	add := func(name *ast.Ident, line string) {
		if name.IsExported() {
			lines = append(lines, line)
		}
	}
	describe := func(keyword token.Token, spec ast.Spec) {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if record, ok := spec.Type.(*ast.StructType); ok && spec.Name.IsExported() {
				for _, field := range record.Fields.List {
					for _, name := range field.Names {
						add(name, "field "+spec.Name.Name+"."+name.Name+" "+text(field.Type))
					}
				}
				spec.Type = ast.NewIdent("struct")
			}
			add(spec.Name, "type "+text(spec))
		case *ast.ValueSpec:
			if keyword == token.VAR {
				spec.Values = nil
			}
			for _, name := range spec.Names {
				add(name, keyword.String()+" "+text(spec))
			}
		}
	}
	for _, name := range check(build.ImportDir(".", 0))(t).GoFiles {
		file := check(parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution))(t)
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				if decl.Name.IsExported() && (decl.Recv == nil || ast.IsExported(strings.TrimPrefix(text(decl.Recv.List[0].Type), "*"))) {
					decl.Body = nil
					lines = append(lines, text(decl))
				}
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					describe(decl.Tok, spec)
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}
