package lower

import "github.com/mlirjit/mlirjit/internal/compile/stage"

func freeSparseTensors(*stage.Unit) {}
