#pragma once

#include "../driver.h"

// gpu_open_cuda connects to the first CUDA device, or returns null.
GPU_HIDDEN struct gpu_driver *gpu_open_cuda(struct gpu_error *error);
