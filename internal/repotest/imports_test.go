package repotest

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

// eachDependency formats, for the packages that match the patterns and all that they import, one line each.
func eachDependency(t *testing.T, format string, patterns ...string) []string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list", "-deps", "-f", format}, patterns...)...)
	cmd.Dir = root
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %v: %v, with output %q", patterns, err, out)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestLayers(t *testing.T) {
	for _, layer := range []struct{ pattern, never string }{
		{"./internal/compile/...", "/internal/run/"},
		{"./internal/run/...", "/internal/compile/"},
		{".", "/internal/compile/"},
		{"./cmd/mlirjit", "/internal/compile/"},
		{"./cmd/mlirjit-runner", "/internal/compile/"},
	} {
		for _, path := range eachDependency(t, "{{.ImportPath}}/", layer.pattern) {
			if strings.HasPrefix(path, modulePath+layer.never) {
				t.Errorf("%s depends on %s", layer.pattern, path)
			}
		}
	}
}

func TestArtifactImportsNothingOfOurs(t *testing.T) {
	for _, path := range eachDependency(t, "{{.ImportPath}}", "./internal/artifact") {
		if strings.HasPrefix(path, modulePath) && path != modulePath+"/internal/artifact" {
			t.Errorf("internal/artifact depends on %s", path)
		}
	}
}

func TestTheLibraryBuildsWithACCompilerAlone(t *testing.T) {
	const format = "{{.ImportPath}}\t{{.CgoCFLAGS}} {{.CgoCPPFLAGS}} {{.CgoLDFLAGS}}\t{{.CXXFiles}} {{.CgoPkgConfig}}"
	for _, line := range eachDependency(t, format, ".") {
		fields := strings.Split(line, "\t")
		flags := strings.ToLower(fields[1])
		if strings.Contains(flags, "llvm") || strings.Contains(flags, "-lmlir") || fields[2] != "[] []" {
			t.Errorf("needs more than cc: %s", line)
		}
	}
}

func TestOnlyTheCompilerLinksMoreThanLibc(t *testing.T) {
	bin, err := testenv.Bin()
	must(t, err)
	for _, name := range []string{"mlirjit", "mlirjit-runner"} {
		file, err := elf.Open(filepath.Join(bin, name))
		must(t, err)
		libraries, err := file.ImportedLibraries()
		must(t, err)
		must(t, file.Close())
		for _, library := range libraries {
			switch stem, _, _ := strings.Cut(library, ".so"); stem {
			case "libc", "libm", "libdl", "libpthread", "libresolv", "libgcc_s", "ld-linux-x86-64":
			default:
				t.Errorf("%s links %s", name, library)
			}
		}
	}
}
