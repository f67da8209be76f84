"""Pytest loads this, also in each of xdist's workers, which `python -m cubesim` does not start."""

from typing import Any

import pytest

from . import _failures
from ._session import use_standins
from .errors import Error

use_standins()


def pytest_runtest_logfinish() -> None:
    _failures.forget_hints()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[Any]) -> None:
    if call.excinfo is None:
        return
    error = call.excinfo.value
    if isinstance(error, Error):
        _failures.hide_our_frames(error)
        traceback = error.__traceback__ or call.excinfo.tb
        call.excinfo = pytest.ExceptionInfo.from_exc_info((type(error), error, traceback))
    else:
        item.add_report_section(call.when, "cubesim", "\n".join(_failures.hint_lines()))
