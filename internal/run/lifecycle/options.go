package lifecycle

// Options says how to load a Program. The zero value suits a long-lived host.
type Options struct {
	// Libraries are opened in this order. A name without a slash is looked for as the system's loader does, and then in
	// the working directory.
	Libraries []string
	// Hosts defines the Program's Hosts, by Name. A function gets a frame with its arguments and leaves its results after
	// them; the frame is valid until it returns. It may be called on any thread. Its error, or its panic made into one,
	// is returned by the call that reached it, and the module stays usable. A name that the Program lacks is ignored.
	Hosts map[string]func(frame []uint64) error
	// OwnThread runs all native code of the module on one thread, which ends before the libraries are closed.
	OwnThread bool
	// Threads limits the threads of parallel regions and async tasks. 0 means as many as the process may use.
	Threads int

	// The rest is for a process that has one module at a time.

	// GlobalRetry opens a library that needs an earlier one's symbols once more, with those made global.
	GlobalRetry bool
	// LazyRuntime leaves MLIR's stock runner libraries unopened, though listed, until an import needs one.
	LazyRuntime bool
	// FromFile maps Program.Path, if it still holds the Program, so that perf and gdb find the code.
	FromFile bool
	// Audit tracks the heap blocks that the module allocates, and the threads that appear while it is loaded.
	Audit bool
	// BeforeUnload runs after the destroy hooks and before the libraries close, except inside exit.
	BeforeUnload func()
	// EndProcess makes exit and traps end the process where they happen, in place of returning as errors: exit after the
	// teardown, and a trap after flushing C's streams and printing it, with status 134. The process must end
	// after Close, which leaves the code mapped.
	EndProcess bool
}
