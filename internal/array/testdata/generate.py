"""Writes the .npy files beside this script with NumPy itself. The tests say what each must read as."""

from pathlib import Path

import numpy as np
from numpy.lib import format as npy


def save(name: str, array: np.ndarray, version: tuple[int, int] = (1, 0)) -> None:
    with (Path(__file__).parent / f"{name}.npy").open("wb") as file:
        npy.write_array(file, array, version=version)


matrix = np.array([[1, 2, 3], [4, 5, 6.5]], "<f4")
save("matrix", matrix)
save("version2", matrix, (2, 0))
save("version3", matrix, (3, 0))
save("big-endian", matrix.astype(">f4"))
save("fortran", np.asfortranarray(np.arange(12, dtype=">i2").reshape(2, 3, 2)))
save("rank0", np.array(2.5))
save("empty", np.zeros((0, 3), "<i8"))
save("bool", np.array([True, False]))
save("half", np.array([0.5, -2], "<f2"))
save("bytes", np.array([0, 255], "u1"))
save("complex", np.array([1 + 2j], ">c8"))
save("strings", np.array(["a"]))
save("records", np.zeros(1, [("x", "<f4"), ("y", "<f4")]))
