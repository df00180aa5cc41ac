package source

import (
	"slices"
	"strings"
)

const tablePrefix = "llvm.mlir.global_"

// upgradeTables respells the constructor and destructor tables of older MLIR, which are an attribute dictionary that
// may lack `data`, in the generic form that every version reads. No line moves.
func upgradeTables(text string) string {
	if !strings.Contains(text, tablePrefix) {
		return text
	}
	var out strings.Builder
	done := 0
	for i := range code(text, 0) {
		if i < done || text[i] != 'l' && text[i] != '"' || i > 0 && isNamePart(text[i-1]) {
			continue
		}
		if table, end := upgradeTable(text, i); end > 0 {
			out.WriteString(text[done:i] + table)
			done = end
		}
	}
	return out.String() + text[done:]
}

// upgradeTable returns the new spelling of an old table at start and the end of the old one, or 0 if there is none.
func upgradeTable(text string, start int) (table string, end int) {
	rest, generic := strings.CutPrefix(text[start:], `"`)
	if !strings.HasPrefix(rest, tablePrefix+"ctors") && !strings.HasPrefix(rest, tablePrefix+"dtors") {
		return "", 0
	}
	name := rest[:len(tablePrefix+"ctors")]
	afterName, between := start+len(name), " \t\r\n"
	if generic {
		afterName, between = min(afterName+2, len(text)), between+"()<"
	}
	opened, entries, hasData := false, 0, false
	for i := range code(text, afterName) {
		switch c := text[i]; {
		case !opened && c == '{':
			opened = true
		case !opened && strings.IndexByte(between, c) < 0, c == '{':
			return "", 0
		case c == '@':
			entries++
		case strings.HasPrefix(text[i:], "data") && !isNamePart(text[i-1]):
			hasData = true
		case c == '}':
			dictionary := text[afterName:i]
			if !hasData {
				dictionary += ", data = [" + strings.Join(slices.Repeat([]string{"#llvm.zero"}, entries), ", ") + "]"
			}
			if generic {
				return `"` + name + `"` + dictionary + "}", i + 1
			}
			return `"` + name + `"()` + dictionary + "} : () -> ()", i + 1
		}
	}
	return "", 0
}

func isNamePart(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("_$.@%#!^", c) >= 0
}
