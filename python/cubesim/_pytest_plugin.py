"""Pytest loads this in each of xdist's workers, which `python -m cubesim` does not start."""

from ._session import use_standins

use_standins()
