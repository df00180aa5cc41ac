package main

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// parse stands a small set of options in for LLVM's, since a fuzzer cannot start a compiler for each input.
func parse(args []string) *parser {
	p := &parser{program: "runner", path: "./runner", askLLVM: func(args ...string) string {
		switch name, _, hasValue := splitOption(args[0]); {
		case name == "debug-pass" && !hasValue && len(args) == 1:
			return "for the --debug-pass option: " + needsValue
		case name == "debug-pass", name == "stats":
			return ""
		}
		return "Unknown command line argument\nopt: Did you mean '--stats'?"
	}}
	p.parse(args)
	return p
}

func TestTheLowestLevelWins(t *testing.T) {
	for line, want := range map[string]int{"": 0, "-O3": 3, "-O3 -O0": 0, "-O1 --O2": 1, "-O1 -O3 -O1=false": 3} {
		if got := parse(strings.Fields(line)).optLevel(); got != want {
			t.Errorf("%q gives level %d, want %d", line, got, want)
		}
	}
}

// FuzzFlags takes the text of a response file. Quoting its words must give them back, and a command line that is
// accepted must mean the same when it is said twice over, but for its lists.
func FuzzFlags(f *testing.F) {
	f.Add("-e main -entry-point-result=void --O3=false a.mlir")
	f.Add(`--shared-libs "a b.so,,c.so" -mattr=+avx,-sse4a -debug-pass Arguments -stats`)
	f.Add(`-O4 --bogus=1 -entry-point=x -h=1 'it\'s' -- -e \`)
	f.Fuzz(func(t *testing.T, text string) {
		words := splitWords(text)
		var quoted string
		for _, word := range words {
			quoted += `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + "\"\n"
		}
		if again := splitWords(quoted); !slices.Equal(again, words) {
			t.Fatalf("%q came back as %q", words, again)
		}

		once := parse(words)
		for _, complaint := range once.complaints {
			if !strings.HasPrefix(complaint, "runner: ") {
				t.Errorf("complaint %q", complaint)
			}
		}
		if len(once.complaints) > 0 || once.info != "" || once.input != "-" || slices.Contains(words, "-") || slices.Contains(words, "--") {
			return
		}
		want := once.options
		want.libraries = slices.Concat(want.libraries, want.libraries)
		want.features = slices.Concat(want.features, want.features)
		want.llvmArgs = slices.Concat(want.llvmArgs, want.llvmArgs)
		if twice := parse(slices.Concat(words, words)); len(twice.complaints) > 0 || !reflect.DeepEqual(twice.options, want) {
			t.Errorf("twice %q gives %+v and %q, want %+v", words, twice.options, twice.complaints, want)
		}
	})
}
