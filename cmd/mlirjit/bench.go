package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/mlirjit/mlirjit/internal/run/call"
)

type benchCommand struct {
	runFlags
	json     bool
	duration time.Duration
}

func newBenchCommand() *cobra.Command {
	var b benchCommand
	b.call.invent = true
	cmd := &cobra.Command{
		Use:   "bench FILE",
		Short: "Time a function",
		Long: `Bench warms a function up, calls it over and over, and prints the time of one call, apart from the time to compile
and to load. What the module prints is discarded.

It takes the arguments that run takes. Given none, it makes random ones, as it does for an --arg that is a type alone.
--out and --expect apply to the first call.`,
		Example: `  mlirjit bench matmul.mlir
  mlirjit bench matmul.mlir --arg 512x512xf32 --arg 512x512xf32 --threads 1
  mlirjit bench net.mlir --arg x.npy --json`,
		RunE: b.run,
	}
	cmd.Flags().BoolVar(&b.json, "json", false, "print the figures as JSON, in nanoseconds")
	cmd.Flags().DurationVar(&b.duration, "time", time.Second, "how long to measure")
	b.add(cmd)
	return cmd
}

// benchReport is the output of --json, whose keys are kept from release to release.
type benchReport struct {
	Function  string   `json:"function"`
	Arguments []string `json:"arguments"`
	timings
	Compile time.Duration `json:"compile_ns"`
	Cached  bool          `json:"cached"`
	Load    time.Duration `json:"load_ns"`
}

func (b *benchCommand) run(cmd *cobra.Command, args []string) error {
	if b.duration <= 0 {
		return usagef("--time must be more than 0")
	}
	if slices.Contains(b.results.outs, "-") {
		return usagef("bench prints its figures on standard output, so --out must name a file")
	}
	invocation, outputs, err := b.prepare(cmd, args)
	if err != nil {
		return err
	}
	report := benchReport{Function: invocation.function.Name, Arguments: []string{}, Compile: invocation.took, Cached: invocation.cached}
	for _, argument := range invocation.arguments {
		report.Arguments = append(report.Arguments, argument.Type())
	}
	stdout, err := takeStdout()
	if err != nil {
		return err
	}
	if err := b.measure(invocation, outputs, &report); err != nil {
		return err
	}
	if b.json {
		encoder := json.NewEncoder(stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return cannot("write", "the figures", encoder.Encode(report))
	}
	_, err = report.text().WriteTo(stdout)
	return cannot("write", "the figures", err)
}

func (b *benchCommand) measure(invocation *invocation, outputs *outputs, report *benchReport) error {
	// The module has this thread to itself: handing each call to another would cost more than many a kernel does.
	runtime.LockOSThread()
	invocation.options.OwnThread, invocation.mustReturn = false, true
	began := time.Now()
	return invocation.withModule(&b.compile.timeline, func(prepared *call.Prepared) (err error) {
		report.Load = time.Since(began)
		if len(b.results.outs)+len(b.results.expects) > 0 {
			results, err := prepared.Adopt()
			if err != nil {
				return err
			}
			outputs.setResults(results)
			if err := outputs.deliver(io.Discard); err != nil {
				return err
			}
		}
		report.timings, err = timeCalls(prepared.Do, b.duration)
		return err
	})
}

// takeStdout returns standard output, and leaves /dev/null in its place.
func takeStdout() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	return os.NewFile(uintptr(fd), os.Stdout.Name()), unix.Dup3(int(null.Fd()), unix.Stdout, 0)
}

func (r benchReport) text() *bytes.Buffer {
	cached := ""
	if r.Cached {
		cached = " (cached)"
	}
	text := new(bytes.Buffer)
	fmt.Fprintf(text, "%s(%s)\n", r.Function, strings.Join(r.Arguments, ", "))
	fmt.Fprintf(text, "  median   %s\n", formatNanoseconds(r.Median))
	fmt.Fprintf(text, "  spread   %s to %s (the middle half)\n", formatNanoseconds(r.LowQuartile), formatNanoseconds(r.HighQuartile))
	fmt.Fprintf(text, "  minimum  %s\n", formatNanoseconds(r.Min))
	fmt.Fprintf(text, "  calls    %d, in %s\n", r.Calls, count(r.Samples, "sample"))
	fmt.Fprintf(text, "  compile  %s%s\n", formatNanoseconds(float64(r.Compile)), cached)
	fmt.Fprintf(text, "  load     %s\n", formatNanoseconds(float64(r.Load)))
	return text
}
