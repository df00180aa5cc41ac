package tune_test

import "golang.org/x/sys/cpu"

// cpus has a processor for each size of vector that this machine can run. The empty name is the machine's own.
func cpus() []string {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		return []string{"", "x86-64-v3", "x86-64"}
	}
	return []string{"", "x86-64"}
}
