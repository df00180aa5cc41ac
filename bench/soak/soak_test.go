package main

import (
	"os/exec"
	"testing"

	"github.com/mlirjit/mlirjit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The soak is built apart from the test, since the race detector keeps memory for each thread that ever ran.
func TestShortSoak(t *testing.T) {
	out, err := exec.Command("go", "run", ".", "-cycles", "3000", "-calls", "100000").CombinedOutput()
	t.Logf("%s", out)
	if err != nil {
		t.Fatal(err)
	}
}

func TestALeakIsNoticed(t *testing.T) {
	var kept [][]byte
	err := watch("steps", 100, 1, func(int) error {
		block := make([]byte, 1<<17)
		for i := range block {
			block[i] = 1
		}
		kept = append(kept, block)
		return nil
	})
	if err == nil || len(kept) != 101 {
		t.Errorf("keeping %d blocks gave %v", len(kept), err)
	}
}
