// Package version names the release that the running executable was built from.
package version

import "runtime/debug"

// String is the module's version as the go command recorded it: a tag, a pseudo-version or "(devel)".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
