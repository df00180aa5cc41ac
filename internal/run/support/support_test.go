package support

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mlirjit/mlirjit/internal/artifact"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

var upstream = []string{
	testenv.LLVM + "/lib/libmlir_runner_utils.so",
	testenv.LLVM + "/lib/libmlir_c_runner_utils.so",
	testenv.LLVM + "/lib/libmlir_float16_utils.so",
}

// run builds a C program with the given inputs, and returns its stdout and stderr as one stream, and its exit status.
func run(t *testing.T, program string, inputs ...string) ([]byte, int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	args := append([]string{"-I.", "-o", path, program, "-Wl,-rpath," + testenv.LLVM + "/lib"}, inputs...)
	if out, err := exec.Command("cc", args...).CombinedOutput(); err != nil {
		t.Fatalf("cc: %v\n%s", err, out)
	}
	cmd := exec.Command(path)
	out, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return out, cmd.ProcessState.ExitCode()
}

func sources(t *testing.T) []string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, Sources); err != nil {
		t.Fatal(err)
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.c"))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestOutputAndFlushingMatchUpstream(t *testing.T) {
	t.Parallel()
	want, wantStatus := run(t, "testdata/upstream.c", upstream...)
	got, status := run(t, "testdata/upstream.c", sources(t)...)
	if status != 1 || wantStatus != 1 {
		t.Errorf("exit status %d, upstream's %d; want 1, for the unset tensor", status, wantStatus)
	}
	if bytes.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	around := func(text []byte) []byte { return text[max(0, at-200):min(len(text), at+60)] }
	t.Errorf("output differs at byte %d\n got %q\nwant %q", at, around(got), around(want))
}

func TestBeyondUpstream(t *testing.T) {
	t.Parallel()
	const want = `0
-1
340282366920938463463374607431768211455
-170141183460469231731687303715884105728
1000000000000000000
115792089237316195423570985008687907853269984665640564039457584007913129639935
rank = 1 offset = 0 sizes = [3] strides = [1] data = 
[1,  0,  0]
rank = 0 offset = 0 sizes = [] strides = [] data = 
[-18446744073709551616]
rank = 2 offset = 0 sizes = [2, 0] strides = [0, 1] data = 
[[], 
 []]
misrounded: 0 0 0
`
	out, status := run(t, "testdata/beyond.c", sources(t)...)
	if got := regexp.MustCompile(`Unranked Memref base@ = \w+ `).ReplaceAllString(string(out), ""); got != want || status != 0 {
		t.Errorf("status %d, output\n%s\nwant\n%s", status, got, want)
	}
}

func TestLookupCoversUpstream(t *testing.T) {
	notOurs := regexp.MustCompile(`^_Z|(?i)sparse|Insert`)
	names := []string{artifact.PrintWide}
	for _, path := range upstream {
		library, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		symbols, err := library.DynamicSymbols()
		if err := errors.Join(err, library.Close()); err != nil {
			t.Fatal(err)
		}
		for _, s := range symbols {
			if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC && !notOurs.MatchString(s.Name) {
				names = append(names, s.Name)
			}
		}
	}
	for _, name := range names {
		if Lookup(name) == nil {
			t.Errorf("%s is missing", name)
		}
	}
	for _, name := range []string{"", "printF", "printF32x", "malloc"} {
		if Lookup(name) != nil {
			t.Errorf("found %q", name)
		}
	}
}
