package repotest

import (
	"flag"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var benchmarks = flag.Bool("benchmarks", false, "run the docs' benchmark commands, which takes minutes")

// TestShellBlocks covers the commands of sh blocks, which need the checkout or change the machine. A benchmark is run
// here. Any other must be one that CI or a script test runs.
func TestShellBlocks(t *testing.T) {
	scripts, _ := filepath.Glob(root + "/cmd/*/testdata/script/*.txtar")
	var tested string
	for _, path := range append(scripts, root+"/.ci/run", root+"/packaging/check") {
		tested += strings.ReplaceAll(read(t, path), "$ROOT/", "")
	}
	for _, page := range pages() {
		for _, command := range shellCommands(read(t, page)) {
			pattern := regexp.QuoteMeta(command)
			switch words := strings.Fields(command); {
			case strings.Contains(command, "./bench/"):
				t.Run(command, func(t *testing.T) { runBenchmark(t, command) })
				continue
			case words[0] == "make" && len(words) > 1:
				pattern = `\bmake( [a-z-]+)* ` + regexp.QuoteMeta(words[1]) + `\s`
			}
			if !regexp.MustCompile(`(?m)^[^#\n]*` + pattern).MatchString(tested) {
				t.Errorf("%s: nothing runs %q", filepath.Base(page), command)
			}
		}
	}
}

func shellCommands(page string) []string {
	var commands []string
	for _, b := range codeBlocks(page) {
		if b.language != "sh" {
			continue
		}
		for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", "")) {
			if command, _, _ := strings.Cut(" "+line, " #"); strings.TrimSpace(command) != "" {
				commands = append(commands, strings.TrimSpace(command))
			}
		}
	}
	return commands
}

func runBenchmark(t *testing.T, command string) {
	if !*benchmarks {
		t.Skip("needs -benchmarks")
	}
	if strings.Contains(command, " -bench ") {
		command += " -benchtime 1x"
	}
	cmd := exec.CommandContext(t.Context(), "bash", "-c", command)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	// A pattern that matches no benchmark passes in silence.
	if err != nil || strings.Contains(command, " -bench ") && !strings.Contains(string(out), "\nBenchmark") {
		t.Errorf("%v:\n%s", err, out)
	}
}
