package source

import (
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit/internal/protocol"
)

func TestOldTables(t *testing.T) {
	for old, want := range map[string]string{
		`llvm.mlir.global_ctors {ctors = [@a, @"b}@"], priorities = [1 : i32, 2 : i32]}`:     `"llvm.mlir.global_ctors"() {ctors = [@a, @"b}@"], priorities = [1 : i32, 2 : i32], data = [#llvm.zero, #llvm.zero]} : () -> ()`,
		"llvm.mlir.global_dtors\n{priorities = [1 : i32], // @x }\ndtors = [@data]} loc(#l)": "\"llvm.mlir.global_dtors\"()\n{priorities = [1 : i32], // @x }\ndtors = [@data], data = [#llvm.zero]} : () -> () loc(#l)",
		`llvm.mlir.global_ctors {ctors = [], priorities = []}`:                               `"llvm.mlir.global_ctors"() {ctors = [], priorities = [], data = []} : () -> ()`,
		`llvm.mlir.global_ctors {ctors = [@a], data = [@k], priorities = [1 : i32]}`:         `"llvm.mlir.global_ctors"() {ctors = [@a], data = [@k], priorities = [1 : i32]} : () -> ()`,
		`"llvm.mlir.global_ctors"() <{ctors = [@a], priorities = [1 : i32]}> : () -> ()`:     `"llvm.mlir.global_ctors"() <{ctors = [@a], priorities = [1 : i32], data = [#llvm.zero]}> : () -> ()`,
	} {
		if got := upgradeTables(old); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, untouched := range []string{
		`llvm.mlir.global_ctors ctors = [@a], priorities = [1 : i32], data = [#llvm.zero] {note}`,
		`// llvm.mlir.global_ctors {ctors = [@a]}`,
		`llvm.mlir.global constant @s("\" llvm.mlir.global_ctors {ctors = [@a]}")`,
		`func.func @llvm.mlir.global_ctors {}`,
		`llvm.mlir.global_ctors {ctors = [@a`,
	} {
		if got := upgradeTables(untouched); got != untouched {
			t.Errorf("%s became %s", untouched, got)
		}
	}
}

func TestNesting(t *testing.T) {
	const limit = protocol.MaxNesting
	flat := strings.Repeat(`affine_set<(d) : (d >= 0, d <= 9)> tuple<(i1) -> i1> "{" // (`+"\n", 2*limit)
	if _, refusal := (File{"f", flat + strings.Repeat("[", limit)}).ForParser(); refusal != nil {
		t.Errorf("refused at the limit: %v", refusal)
	}
	for _, step := range []string{"-", "d + ", "(d) floordiv ", "d mod "} {
		if _, refusal := (File{"f", "affine_map<(d) -> (" + strings.Repeat(step, limit) + "2)>"}).ForParser(); refusal == nil {
			t.Errorf("a long chain of %q is let through", step)
		}
	}
	_, refusal := File{"f", "\n" + strings.Repeat("tuple<", limit+1)}.ForParser()
	if refusal == nil || refusal.Line != 2 || refusal.Column != 6*(limit+1) || !strings.Contains(refusal.Message, "2000") {
		t.Errorf("past the limit: %v", refusal)
	}
}

func TestExcerpts(t *testing.T) {
	file, err := New("f", []byte("\xef\xbb\xbffirst\r\n\té = \x1bwrong\r\n"+strings.Repeat("x", 500)))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := file.Diagnostic("error", "m", "f", 2, 8).String(), "f:2:8: error: m\n\té = \uFFFDwrong\n\t     ^"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if d := file.Diagnostic("error", "m", "f", 3, 250); len(d.Excerpt) != 206 || len(d.Caret) != 104 {
		t.Errorf("a long line is shown as %q", d)
	}
	if d := file.Diagnostic("error", "m", "other", 1, 1); d.Excerpt != "" {
		t.Errorf("another file's line is shown as %q", d.Excerpt)
	}
}

func FuzzOldTables(f *testing.F) {
	f.Add(`llvm.mlir.global_ctors {ctors = [@a, @"b\""], priorities = [1 : i32, 2 : i32]}`)
	f.Add("\"llvm.mlir.global_dtors\"() <{dtors = [@a] // }\n}>")
	f.Add(`"llvm.mlir.global_ctors`)
	f.Fuzz(func(t *testing.T, text string) {
		tooDeep(text)
		upgraded := upgradeTables(text)
		if strings.Count(upgraded, "\n") != strings.Count(text, "\n") {
			t.Errorf("lines moved in %q", upgraded)
		}
		if again := upgradeTables(upgraded); again != upgraded {
			t.Errorf("%q was upgraded a second time, to %q", upgraded, again)
		}
	})
}
