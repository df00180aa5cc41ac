package mlirjit_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestReleasedProgramRunsWithoutLLVM builds a module outside the checkout that embeds the version 1 fixture.
func TestReleasedProgramRunsWithoutLLVM(t *testing.T) {
	const module = "github.com/mlirjit/mlirjit"
	read := func(path string) string { return string(check(os.ReadFile(path))(t)) }
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.go":     read("testdata/outside/main.go"),
		"program.bin": read("testdata/v1/program.bin"),
		"go.sum":      read("go.sum"),
		"go.mod": strings.Replace(read("go.mod"), module, "outside", 1) +
			fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, check(os.Getwd())(t)),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	goTool := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "CPATH=", "LIBRARY_PATH=", "CGO_CPPFLAGS=", "CGO_CFLAGS=", "CGO_LDFLAGS=")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}

	// LLVM is installed here, but no compiler finds it unless a flag says where.
	flags := goTool("list", "-deps", "-f", "{{.CgoCPPFLAGS}}{{.CgoCFLAGS}}{{.CgoLDFLAGS}}{{.CgoPkgConfig}}{{.CXXFiles}}", ".")
	if found := regexp.MustCompile(`(?i)\S*(llvm|-lmlir|\.cpp)\S*`).FindAllString(flags, -1); found != nil {
		t.Errorf("the build needs %q", found)
	}
	goTool("build", "-o", "outside", ".")

	cmd := exec.Command(filepath.Join(dir, "outside"))
	cmd.Env = []string{"PATH=" + dir}
	out, _ := cmd.CombinedOutput()
	const want = `note 1
note 2
[-5 1.5 1.5 (-3+4i)]
[[2 2]: [8 12 18 26]]
[[4]: [2 3 5 7]]
[0 9 1 9 2]
&mlirjit.TrapError{Message:"it was false", Place:"program.mlir:65:3"}
LLVM is mapped: false
note 2
note 1
closed: true
note 1
note 2
note 2
note 1
17
-1267650600228229401496703205376
( 0.5, 1.5 )
note 1
note 2
note 2
note 1
`
	if string(out) != want || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("%v, with output\n%s\nwant status 7 and\n%s", cmd.ProcessState, out, want)
	}
}
