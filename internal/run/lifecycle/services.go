package lifecycle

import (
	"github.com/mlirjit/mlirjit/internal/run/async"
	"github.com/mlirjit/mlirjit/internal/run/device"
	"github.com/mlirjit/mlirjit/internal/run/parallel"
	"github.com/mlirjit/mlirjit/internal/run/service"
)

// services are started in this order and released in the reverse, so each may use those before it.
var services = []service.New{parallel.New, async.New, device.New}
