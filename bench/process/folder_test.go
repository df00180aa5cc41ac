package process

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

var (
	manifest = flag.String("manifest", "testdata/manifest.jsonl", "BenchmarkFolder's programs, one JSON object a line")
	each     = flag.Bool("each", false, "log BenchmarkFolder's times for every program; needs -v")
)

// A program is a line of the manifest: a file beside it, and how its authors run it.
type program struct {
	File string `json:"file"`
	// Passes holds the arguments of each mlir-opt in the pipeline.
	Passes     [][]string `json:"opt_stages"`
	RunnerArgs []string   `json:"runner_args"`
	// Libraries are MLIR's own, such as mlir_c_runner_utils.
	Libraries []string          `json:"libs"`
	Env       map[string]string `json:"env"`
	// Auto says that the program does not depend on its authors' passes for its meaning.
	Auto bool `json:"auto"`
}

// BenchmarkFolder runs the dense programs of a manifest with no flags, against their authors' own pipelines.
func BenchmarkFolder(b *testing.B) {
	lines, err := os.ReadFile(*manifest)
	must(b, err)
	dir := filepath.Dir(*manifest)
	var races []*race
	for line := range bytes.Lines(lines) {
		var p program
		must(b, json.Unmarshal(line, &p))
		source, err := os.ReadFile(filepath.Join(dir, p.File))
		must(b, err)
		if p.Auto && !bytes.Contains(source, []byte("sparse_tensor")) {
			races = append(races, p.race(dir))
		}
	}
	for b.Loop() {
		for _, r := range races {
			r.lap(b)
		}
	}
	report(b, races...)
	b.ReportMetric(float64(len(races)), "programs")
	if *each {
		for _, r := range races {
			b.Logf("%8.1f peer %8.1f cold %8.1f warm  %s", median(r.peer), median(r.cold), median(r.warm), r.ours.commands[0][2])
		}
	}
}

func (p program) race(dir string) *race {
	var env []string
	for name, value := range p.Env {
		env = append(env, name+"="+value)
	}
	ours := []string{"mlirjit", "run", p.File}
	if at := slices.Index(p.RunnerArgs, "-e"); at >= 0 {
		ours = append(ours, p.RunnerArgs[at:at+2]...)
	}

	var theirs [][]string
	for _, passes := range p.Passes {
		theirs = append(theirs, append([]string{mlirOpt}, passes...))
	}
	runner := append([]string{mlirRunner}, p.RunnerArgs...)
	for _, name := range p.Libraries {
		runner = append(runner, "-shared-libs="+testenv.LLVM+"/lib/lib"+name+".so")
	}
	theirs = append(theirs, runner)
	theirs[0] = append(theirs[0], p.File)
	return &race{ours: pipeline{[][]string{ours}, dir, env}, theirs: pipeline{theirs, dir, env}}
}
