package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/mlirjit/mlirjit"
)

type vector = mlirjit.MemRef[float32]

type kernel struct {
	module *mlirjit.Module
	apply  func(vector) (vector, error)
}

type service struct {
	compiler  *mlirjit.Compiler
	source    string
	libraries []string
	current   atomic.Pointer[kernel]
}

// reload puts the files' present contents in service. If they are faulty, the old kernel stays.
func (s *service) reload(ctx context.Context) error {
	source, err := os.ReadFile(s.source)
	if err != nil {
		return err
	}
	prog, err := s.compiler.Compile(ctx, source, &mlirjit.CompileOptions{Name: s.source})
	if err != nil {
		return err
	}
	module, err := prog.Load(&mlirjit.LoadOptions{Libraries: s.libraries})
	if err != nil {
		return err
	}
	apply, err := mlirjit.Func[func(vector) (vector, error)](module, "apply")
	if err != nil {
		return errors.Join(err, module.Close())
	}
	if old := s.current.Swap(&kernel{module, apply}); old != nil {
		return old.module.Close() // waits for the calls that it is still running
	}
	return nil
}

// apply needs no lock: a call that loses the race with a reload is refused, and goes to the new kernel.
func (s *service) apply(x vector) (vector, error) {
	for {
		k := s.current.Load()
		y, err := k.apply(x)
		if !errors.Is(err, mlirjit.ErrClosed) || k == s.current.Load() {
			return y, err
		}
	}
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /apply", s.handleApply)
	mux.HandleFunc("POST /reload", func(w http.ResponseWriter, r *http.Request) {
		if err := s.reload(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
	return http.MaxBytesHandler(mux, 16<<20)
}

func (s *service) handleApply(w http.ResponseWriter, r *http.Request) {
	var data []float32
	if err := json.NewDecoder(r.Body).Decode(&data); err != nil {
		http.Error(w, "the body must be a JSON array of numbers: "+err.Error(), http.StatusBadRequest)
		return
	}
	answer, err := s.answer(data)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if _, err := w.Write(append(answer, '\n')); err != nil {
		log.Print(err)
	}
}

func (s *service) answer(data []float32) ([]byte, error) {
	x, err := mlirjit.View(data, len(data))
	if err != nil {
		return nil, err
	}
	y, err := s.apply(x)
	if err != nil {
		return nil, err
	}
	return json.Marshal(y.Data())
}
