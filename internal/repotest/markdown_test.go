package repotest

import (
	"regexp"
	"strings"
	"testing"
)

// A block is a fenced code block of a Markdown page.
type block struct {
	language string
	line     int
	text     string
}

var fence = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")

func codeBlocks(page string) []block {
	var blocks []block
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		indent := page[at[2]:at[3]]
		blocks = append(blocks, block{
			language: page[at[4]:at[5]],
			line:     1 + strings.Count(page[:at[0]], "\n"),
			text:     strings.ReplaceAll("\n"+page[at[6]:at[7]], "\n"+indent, "\n")[1:],
		})
	}
	return blocks
}

// fileName is the NAME of a first line "// file: NAME".
func (b block) fileName() (name string, ok bool) {
	first, _, _ := strings.Cut(b.text, "\n")
	return strings.CutPrefix(first, "// file: ")
}

// A step is a command of a console block, and the output shown for it.
type step struct{ command, want string }

func (b block) steps() []step {
	var steps []step
	continued := false
	for line := range strings.Lines(b.text) {
		if command, starts := strings.CutPrefix(line, "$ "); starts || len(steps) == 0 {
			steps, line, continued = append(steps, step{}), command, true
		}
		last := &steps[len(steps)-1]
		if continued {
			last.command += line
			continued = strings.HasSuffix(line, "\\\n") || strings.HasSuffix(line, "|\n")
		} else {
			last.want += line
		}
	}
	return steps
}

// matches reports whether got is the output shown as want, where "..." stands for anything. Blanks at the end of a line
// do not count, since a page cannot show them.
func matches(want, got string) bool {
	pattern := strings.NewReplacer("\n\\.\\.\\.\n", "\n(.*\n)?", `\.\.\.`, ".*").Replace(regexp.QuoteMeta(trimLines(want)))
	return regexp.MustCompile("(?s)^" + pattern + "$").MatchString(trimLines(got))
}

var trailingBlanks = regexp.MustCompile(`(?m)[ \t]+$`)

func trimLines(text string) string {
	text = strings.Trim(trailingBlanks.ReplaceAllString(text, ""), "\n")
	if text == "" {
		return "\n"
	}
	return "\n" + text + "\n"
}

func TestOutputMatching(t *testing.T) {
	for _, c := range []struct {
		want, got string
		match     bool
	}{
		{"", "", true},
		{"", "a\n", false},
		{"a\n", "a \n", true},
		{"a.c\n", "abc\n", false},
		{"a\n", "a\nb\n", false},
		{"...\n", "", true},
		{"took ... ms\n", "took 12 ms\n", true},
		{"a\n...\nz\n", "a\nz\n", true},
		{"a\n...\nz\n", "a\nb\nc\nz\n", true},
		{"a\n...\nz\n", "a\nb\nc\n", false},
	} {
		if got := matches(c.want, c.got); got != c.match {
			t.Errorf("matches(%q, %q) = %v", c.want, c.got, got)
		}
	}
}
