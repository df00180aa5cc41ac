// Package cpu says which processor this is, and whether a Program can run on it.
package cpu

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/mlirjit/mlirjit/internal/artifact"
)

// Check refuses a Program that needs what this processor lacks. It ignores features that it does not know: LLVM's list
// also holds tuning hints, and instructions that no compiler emits unasked.
func Check(manifest *artifact.Manifest) error {
	if manifest.Arch != runtime.GOARCH {
		return fmt.Errorf("the Program was built for %s, and this machine is %s", manifest.Arch, runtime.GOARCH)
	}
	var missing []string
	for _, name := range manifest.Features {
		if name = strings.TrimPrefix(name, "+"); lacks(name) {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("the Program was built for %s and needs %s, which this CPU lacks; build it again here, or with --cpu %s",
		manifest.CPU, strings.Join(missing, ", "), baseline)
}
