package lower_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/mlirjit/mlirjit"
	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// command runs the mlirjit executable on a source, and returns all that it printed and its exit status.
func command(t *testing.T, source string, args ...string) (string, int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "mlirjit", append(args, "main.mlir")...)
	cmd.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(cmd.Dir, "main.mlir"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); err != nil && !failed {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// load compiles and loads a source for the rest of the test.
func load(t *testing.T, source string, options *mlirjit.CompileOptions) *mlirjit.Module {
	t.Helper()
	program, err := mlirjit.Compile(t.Context(), []byte(source), options)
	if err != nil {
		t.Fatal(err)
	}
	module, err := program.Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := module.Close(); err != nil {
			t.Error(err)
		}
	})
	return module
}

// TestPrograms runs each NAME.mlir in the archives. One that is followed by "prints" must print just that and leak
// nothing, unoptimised, by default and by its printed pipeline. One that is followed by "fails FLAGS" must fail with
// each of those lines in its output.
func TestPrograms(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	if len(archives) == 0 {
		t.Fatal("no archives")
	}
	for _, path := range archives {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i := 0; i < len(archive.Files); i += 2 {
			program, outcome := archive.Files[i], archive.Files[i+1]
			t.Run(strings.TrimSuffix(program.Name, ".mlir"), func(t *testing.T) {
				t.Parallel()
				if flags, fails := strings.CutPrefix(outcome.Name, "fails"); fails {
					checkFails(t, string(program.Data), strings.Fields(flags), string(outcome.Data))
				} else {
					checkPrints(t, string(program.Data), string(outcome.Data))
				}
			})
		}
	}
}

var address = regexp.MustCompile(`0x[0-9a-f]+`)

func checkPrints(t *testing.T, source, want string) {
	pipeline, _ := command(t, source, "lower", "--emit", "pipeline")
	for _, flags := range [][]string{{"-O0"}, {}, {"--pipeline", pipeline}} {
		if got, status := command(t, source, append([]string{"run"}, flags...)...); address.ReplaceAllString(got, "ADDRESS") != want || status != 0 {
			t.Fatalf("with %.20q: status %d and\n%s\nwant\n%s", flags, status, got, want)
		}
	}
	// Unoptimised, so that LLVM removes no allocation.
	if report, status := command(t, source, "audit", "-O0"); status != 0 {
		t.Errorf("the audit ended with %d:\n%s", status, report)
	}
}

func checkFails(t *testing.T, source string, flags []string, want string) {
	got, status := command(t, source, append([]string{"run"}, flags...)...)
	if status == 0 || strings.Contains(got, "unrealized") || strings.Contains(got, "crashed") {
		t.Errorf("status %d and\n%s", status, got)
	}
	for line := range strings.Lines(want) {
		if !strings.Contains(got, strings.TrimSuffix(line, "\n")) {
			t.Errorf("the output lacks %q:\n%s", line, got)
		}
	}
}
