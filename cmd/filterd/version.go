package main

import (
	"cmp"
	"runtime/debug"
)

// version is set for a release, with -ldflags "-X main.version=...".
var version string

// currentVersion falls back on the module's version, which the go command derives from the commit.
func currentVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, build.Main.Version, "(devel)")
	}
	return cmp.Or(version, "(devel)")
}
