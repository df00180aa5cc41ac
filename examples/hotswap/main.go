// Hotswap is an HTTP service that replaces its kernel, and the kernel's library, while it answers requests.
//
//	cc -shared -fPIC -o activation.so kernel/activation.c
//	go run . kernel/kernel.mlir ./activation.so
//	curl -d '[-1, 2]' http://127.0.0.1:8080/apply
//
// Edit either file, build the library again, and then:
//
//	curl -X POST http://127.0.0.1:8080/reload
//
// It listens on the loopback interface alone, and takes code only from the files that it was started with.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mlirjit/mlirjit"
)

func main() {
	port := flag.Int("port", 8080, "the port on 127.0.0.1; 0 picks a free one")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: hotswap [-port N] KERNEL.mlir [LIBRARY]...")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err == nil {
		log.Printf("listening on http://%s", listener.Addr())
		err = serve(ctx, listener, flag.Arg(0), flag.Args()[1:])
	}
	if err != nil {
		log.Print(err)
		mlirjit.Exit(1)
	}
	mlirjit.Exit(0)
}

// serve answers requests until ctx ends.
func serve(ctx context.Context, listener net.Listener, source string, libraries []string) (err error) {
	compiler, err := mlirjit.NewCompiler(1)
	if err != nil {
		return err
	}
	defer compiler.Close()

	s := &service{compiler: compiler, source: source, libraries: libraries}
	if err := s.reload(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.current.Load().module.Close()) }()

	server := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background())
	}
}
