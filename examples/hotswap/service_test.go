package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestSwapsWhileAnswering(t *testing.T) {
	dir := t.TempDir()
	source, library := filepath.Join(dir, "kernel.mlir"), filepath.Join(dir, "activation.so")
	kernel, err := os.ReadFile("kernel/kernel.mlir")
	activation, err2 := os.ReadFile("kernel/activation.c")
	listener, err3 := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(err, err2, err3, os.WriteFile(source, kernel, 0o600)); err != nil {
		t.Fatal(err)
	}
	testenv.Library(t, library, string(activation))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- serve(ctx, listener, source, []string{library})
		_ = listener.Close()
	}()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	post := func(path, body string) string {
		response, err := client.Post("http://"+listener.Addr().String()+path, "", strings.NewReader(body))
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", string(text)))
	}
	expect := func(path, body, want string) {
		t.Helper()
		if got := post(path, body); !strings.HasPrefix(got, want) {
			t.Errorf("%s %s: got %q, want %q", path, body, got, want)
		}
	}
	expect("/apply", "[-1, 2]", "200 [0,2]")
	expect("/apply", "[]", "200 []")
	expect("/apply", "two", "400 the body must be")

	// Every version maps 0 to 0, so no request may see anything else, or fail.
	var clients sync.WaitGroup
	asking, enough := context.WithCancel(ctx)
	for range 2 {
		clients.Go(func() {
			for asking.Err() == nil && !t.Failed() {
				expect("/apply", "[0]", "200 [0]")
			}
		})
	}
	for factor := 2; factor <= 4; factor++ {
		testenv.Library(t, library, fmt.Sprintf("float activation(float x) { return %d * x; }", factor))
		expect("/reload", "", "200")
		expect("/apply", "[-1, 2]", fmt.Sprintf("200 [%d,%d]", -factor, 2*factor))
	}
	reload := func(kernel, want string) {
		if err := os.WriteFile(source, []byte(kernel), 0o600); err != nil {
			t.Error(err)
		}
		expect("/reload", "", want)
	}
	reload(strings.Replace(string(kernel), "linalg.yield %a", "%square = arith.mulf %a, %a : f32\nlinalg.yield %square", 1), "200")
	reload("not MLIR", "422 "+source+":1:")
	reload("func.func @apply() { return }", "422 apply is () -> ()")
	expect("/apply", "[-1, 2]", "200 [16,64]")
	enough()
	clients.Wait()

	stop()
	err = <-served
	maps, err2 := os.ReadFile("/proc/self/maps")
	if err := errors.Join(err, err2); err != nil || strings.Contains(string(maps), library) {
		t.Errorf("after the service ended with %v, these are mapped:\n%s", err, maps)
	}
}
