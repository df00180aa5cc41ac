"""Writes the inputs of net.mlir, and what NumPy computes from them, into the working directory."""

import numpy as np

random = np.random.default_rng(0)
shapes = {"x": (8, 16), "w1": (16, 32), "b1": (32,), "w2": (32, 4), "b2": (4,)}
arrays = {name: random.uniform(-1, 1, shape).astype(np.float32) for name, shape in shapes.items()}
x, w1, b1, w2, b2 = arrays.values()
arrays["expected"] = np.maximum(x @ w1 + b1, 0) @ w2 + b2
for name, array in arrays.items():
    np.save(name, array)
