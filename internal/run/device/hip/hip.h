#pragma once

#include "../driver.h"

// gpu_open_hip connects to the first HIP device, or returns null.
GPU_HIDDEN struct gpu_driver *gpu_open_hip(struct gpu_error *error);
