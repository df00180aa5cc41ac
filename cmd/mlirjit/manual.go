//go:build manual

package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"
)

// With this tag the command only writes its manual pages, into the folder that its argument names. That keeps their
// generator out of the real executable.
func init() {
	root := newRootCommand()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "mlirjit"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
