package repotest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

const (
	root       = "../.."
	modulePath = "github.com/mlirjit/mlirjit"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func pages() []string {
	docs, _ := filepath.Glob(root + "/docs/*.md")
	top, _ := filepath.Glob(root + "/*.md")
	return append(top, docs...)
}

// TestDocs follows each page from top to bottom in a scratch folder that holds a copy of examples/:
//
//   - A block whose first line is "// file: NAME" is saved under that name.
//   - In a console block bash runs each line that starts with "$ ", and must print the lines that follow it.
//   - A go block is either a main program, which must print what its "// Output:" comment says, or an excerpt of a Go
//     file of the project.
func TestDocs(t *testing.T) {
	for _, page := range pages() {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			for _, b := range codeBlocks(read(t, page)) {
				if err := r.follow(b); err != nil {
					t.Errorf("%s:%d: %v", filepath.Base(page), b.line, err)
				}
			}
		})
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#: ]+)(#[^)]*)?\)`)
	code := regexp.MustCompile("`[^`\n]*`")
	for _, page := range pages() {
		prose := code.ReplaceAllString(fence.ReplaceAllString(read(t, page), ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
}

// A reader does what one page says.
type reader struct {
	t          *testing.T
	dir, cache string
}

// newReader makes the scratch folder a Go module that depends on the checkout.
func newReader(t *testing.T) *reader {
	r := &reader{t: t, dir: t.TempDir(), cache: t.TempDir()}
	checkout, err := filepath.Abs(root)
	must(t, err)
	must(t, os.CopyFS(filepath.Join(r.dir, "examples"), os.DirFS(root+"/examples")))
	must(t, r.save("go.sum", read(t, root+"/go.sum")))
	must(t, r.save("go.mod", strings.Replace(read(t, root+"/go.mod"), modulePath, "example", 1)+
		fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", modulePath, checkout)))
	return r
}

func (r *reader) follow(b block) error {
	name, isFile := b.fileName()
	if isFile {
		if err := r.save(name, b.text); err != nil {
			return err
		}
	}
	switch {
	case b.language == "console":
		return r.console(b.steps())
	case b.language == "go" && strings.Contains("\n"+b.text, "\npackage main\n"):
		return r.goProgram(b.text)
	case b.language == "go":
		return findExcerpt(b.text)
	}
	return nil
}

func (r *reader) save(name, text string) error {
	path := filepath.Join(r.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func (r *reader) bash(script string) (string, error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.WaitDelay = r.dir, time.Second
	cmd.Env = append(os.Environ(), "MLIRJIT_CACHE="+r.cache, "PATH="+os.Getenv("PATH")+":"+testenv.LLVM+"/bin")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// console runs the steps in one shell. A command may fail only if the page shows its message or asks for its status.
func (r *reader) console(steps []step) error {
	var script strings.Builder
	for _, s := range steps {
		script.WriteString(s.command + `docs_status=$?; printf '\0%d\0' $docs_status; (exit $docs_status)` + "\n")
	}
	out, err := r.bash(script.String() + "true")
	parts := strings.Split(out, "\x00")
	if err != nil || len(parts) != 2*len(steps)+1 {
		return fmt.Errorf("the shell did not reach the block's end (%w):\n%s", err, out)
	}
	for i, s := range steps {
		got, status := parts[2*i], parts[2*i+1]
		if !matches(s.want, got) {
			return fmt.Errorf("$ %sprinted:\n%s\nbut the page shows:\n%s", s.command, got, s.want)
		}
		shown := strings.Trim(s.want, ". \n") != "" || strings.Contains(steps[min(i+1, len(steps)-1)].command, "$?")
		if status != "0" && !shown {
			return fmt.Errorf("$ %sexited with %s:\n%s", s.command, status, got)
		}
	}
	return nil
}

var outputComment = regexp.MustCompile(`(?m)^\s*// Output: ?(.*\n(?:\s*//.*\n)*)`)

func (r *reader) goProgram(text string) error {
	if err := r.save("snippet.go", text); err != nil {
		return err
	}
	got, err := r.bash("trap 'rm snippet.go' EXIT; go run snippet.go")
	if err != nil {
		return fmt.Errorf("%w:\n%s", err, got)
	}
	var want string
	if comment := outputComment.FindStringSubmatch(text); comment != nil {
		want = regexp.MustCompile(`(?m)^\s*// ?`).ReplaceAllString(comment[1], "")
	}
	if !matches(want, got) {
		return fmt.Errorf("the program printed:\n%s\nbut the page shows:\n%s", got, want)
	}
	return nil
}

// findExcerpt looks for text, however it is indented, in the project's Go files.
func findExcerpt(text string) error {
	words := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	found := false
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := os.ReadFile(path)
		found = found || strings.Contains(words(string(source)), words(text))
		return err
	})
	if err == nil && !found {
		return fmt.Errorf("neither a main program nor an excerpt of a Go file:\n%s", text)
	}
	return err
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
