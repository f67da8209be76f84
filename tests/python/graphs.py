"""Small kernels, and a look into the store, for the package's tests."""

import contextlib
import sqlite3

import cubesim


def scale(x, y, factor=2.0, name="scale", label=None, device=None):
    """Traces y = factor * x, for fp32 matrices. Either may be a bare shape."""
    with cubesim.Graph(name, device) as graph:
        source, target = (
            graph.argument(tensor, "fp32", given)
            if isinstance(given, tuple)
            else graph.argument(tensor, "fp32", tuple(given.shape), data=given)
            for tensor, given in (("x", x), ("y", y))
        )
        graph.call("label", label)
        graph.call("assemble", graph.call("*", source, factor), (0, 0), target)
    return graph


def query(device, sql, *cells):
    with contextlib.closing(sqlite3.connect(device.db)) as store:
        return store.execute(sql, cells).fetchall()
