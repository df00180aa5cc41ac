package process

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

const (
	mlirOpt    = testenv.LLVM + "/bin/mlir-opt"
	mlirRunner = testenv.LLVM + "/bin/mlir-runner"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A pipeline is commands joined by pipes.
type pipeline struct {
	commands [][]string
	dir      string
	env      []string
}

// A sample is one run of a pipeline.
type sample struct {
	time   time.Duration
	output string
	// peak is the most resident bytes of any one process. The kernel counts this one's at the fork, so it has a floor.
	peak int64
}

func (p pipeline) run(tb testing.TB, env ...string) sample {
	tb.Helper()
	// mlirjit does not wait for its compiler to exit. Adopting it lets us count it, and keep it out of the next run.
	must(tb, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	stdout, stderr := scratchFile(tb), scratchFile(tb)
	defer stdout.Close()
	defer stderr.Close()

	cmds := make([]*exec.Cmd, len(p.commands))
	for i, args := range p.commands {
		cmds[i] = exec.Command(args[0], args[1:]...)
		cmds[i].Dir, cmds[i].Env = p.dir, slices.Concat(os.Environ(), p.env, env)
		cmds[i].Stdout, cmds[i].Stderr = stdout, stderr
		if i > 0 {
			var err error
			cmds[i-1].Stdout = nil
			cmds[i].Stdin, err = cmds[i-1].StdoutPipe()
			must(tb, err)
		}
	}

	var s sample
	start := time.Now()
	for _, cmd := range cmds {
		must(tb, cmd.Start())
	}
	for _, cmd := range cmds {
		if err := cmd.Wait(); err != nil {
			tb.Fatalf("%s: %v\n%s", cmd, err, contents(tb, stderr))
		}
		s.peak = max(s.peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10)
	}
	s.time = time.Since(start)
	s.peak = max(s.peak, reapOrphans())
	s.output = contents(tb, stdout)
	return s
}

// reapOrphans waits for every child that is left, and returns the peak memory of the largest.
func reapOrphans() (peak int64) {
	for {
		var usage syscall.Rusage
		if _, err := syscall.Wait4(-1, nil, 0, &usage); errors.Is(err, syscall.ECHILD) {
			return peak
		}
		peak = max(peak, usage.Maxrss<<10)
	}
}

// coldAndWarm runs p with an empty cache, and then with what that run left in it.
func (p pipeline) coldAndWarm(tb testing.TB) (cold, warm sample) {
	tb.Helper()
	cache := "MLIRJIT_CACHE=" + tb.TempDir()
	return p.run(tb, cache), p.run(tb, cache)
}

// A race collects the times of one program in milliseconds. The three take turns, so that noise hits them alike.
type race struct {
	ours, theirs     pipeline
	cold, warm, peer []float64
}

func (r *race) lap(tb testing.TB) (ours, theirs string) {
	tb.Helper()
	peer := r.theirs.run(tb)
	cold, warm := r.ours.coldAndWarm(tb)
	r.peer = append(r.peer, milliseconds(peer.time))
	r.cold = append(r.cold, milliseconds(cold.time))
	r.warm = append(r.warm, milliseconds(warm.time))
	return warm.output, peer.output
}

// report gives the median over the races of each one's median times, and of its speed-ups.
func report(b *testing.B, races ...*race) {
	metrics := map[string][]float64{}
	for _, r := range races {
		peer, cold, warm := median(r.peer), median(r.cold), median(r.warm)
		for unit, value := range map[string]float64{
			"peer-ms": peer, "cold-ms": cold, "warm-ms": warm, "cold-speedup": peer / cold, "warm-speedup": peer / warm,
		} {
			metrics[unit] = append(metrics[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range metrics {
		b.ReportMetric(median(values), unit)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func scratchFile(tb testing.TB) *os.File {
	tb.Helper()
	fd, err := unix.MemfdCreate("output", unix.MFD_CLOEXEC)
	must(tb, err)
	return os.NewFile(uintptr(fd), "output")
}

func contents(tb testing.TB, file *os.File) string {
	tb.Helper()
	info, err := file.Stat()
	must(tb, err)
	text := make([]byte, info.Size())
	_, err = file.ReadAt(text, 0)
	must(tb, err)
	return string(text)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
