package cpu

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// The kernel reads CPUID for itself, so its list checks every bit of the table that this machine has.
func TestFeaturesAgreeWithTheKernel(t *testing.T) {
	info, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(info), "\nflags")
	line, _, _ := strings.Cut(rest, "\n")
	plain := strings.NewReplacer("_", "", "-", "", ".", "")
	flags := strings.Fields(plain.Replace(line))
	kernelNames := map[string]string{
		"sse3": "pni", "pclmul": "pclmulqdq", "crc32": "sse42", "bmi": "bmi1", "sha": "shani", "sahf": "lahflm", "lzcnt": "abm",
	}
	for _, f := range features {
		name, renamed := kernelNames[f.name]
		if !renamed {
			name = plain.Replace(f.name)
		}
		listed := slices.Contains(flags, name)
		// The kernel lists only some of the newest leaf.
		if listed == lacks(f.name) && (listed || f.leaf != leaf71) {
			t.Errorf("%s: lacks says %v, and the kernel's listing of it is %v", f.name, lacks(f.name), listed)
		}
	}
}

func TestCheck(t *testing.T) {
	manifest := &artifact.Manifest{Arch: "amd64", CPU: "any", Features: []string{"sse2", "+sse2", "fast-something"}}
	if err := Check(manifest); err != nil {
		t.Errorf("a baseline Program was refused: %v", err)
	}
	manifest.Features = []string{"sse2", "xop", "avx512f"} // no processor has both of these
	if err := Check(manifest); err == nil || strings.Contains(err.Error(), "sse2") ||
		!strings.Contains(err.Error(), "xop") && !strings.Contains(err.Error(), "avx512f") {
		t.Errorf("got %v, want only the missing features named", err)
	}
	if err := Check(&artifact.Manifest{Arch: "arm64"}); err == nil || !strings.Contains(err.Error(), "arm64") {
		t.Errorf("got %v, want the architecture named", err)
	}
}

func TestIdentityIsStable(t *testing.T) {
	first := Identity()
	if !bytes.Equal(first, Identity()) || len(bytes.Trim(first, "\x00")) == 0 {
		t.Errorf("the identity %x is empty or changes", first)
	}
}
