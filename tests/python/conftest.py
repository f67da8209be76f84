import gc
import os
import subprocess
import sys

import pytest

import cubesim

# Each test has a device and a store of its own, so one table at exit would say nothing.
PLAIN_ENVIRONMENT = dict(os.environ)
cubesim.use_standins(table=False)

# PyTorch and transformers load a million objects, which frequent collections would keep scanning.
gc.set_threshold(200_000)


@pytest.fixture(autouse=True)
def device(tmp_path):
    """Gives each test a cold device, and a store of its own."""
    with cubesim.use_device(cubesim.Device(db=tmp_path / "cubesim.db")) as current:
        yield current


@pytest.fixture
def python(tmp_path, pytestconfig):
    """Runs Python in the test's folder, as a user who has installed the package would."""
    environment = {**PLAIN_ENVIRONMENT, "PYTHONPATH": str(pytestconfig.rootpath / "python")}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Other packages' plugins take seconds.
    for name in ("CUBESIM_SESSION", "TILE_FWK_DEVICE_ID", "PYTEST_XDIST_WORKER"):
        environment.pop(name, None)

    def run(*arguments, status=0, wait=True):
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        if not wait:
            return process
        out, err = process.communicate()
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(arguments, status, out, err)

    return run


@pytest.fixture
def command(tmp_path, pytestconfig):
    """Runs the `cubesim` command in the test's folder, where the device's store is."""

    def run(*arguments, status=0):
        program = pytestconfig.rootpath / "build" / "cubesim"
        done = subprocess.run(
            [program, *map(str, arguments)], cwd=tmp_path, text=True, capture_output=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def _skipped(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    return reporter.stats.get("skipped", []) if reporter else []


def pytest_terminal_summary(terminalreporter, config):
    if skipped := _skipped(config):
        terminalreporter.section("WARNING: THESE TESTS WERE SKIPPED", red=True, bold=True)
        for report in skipped:
            terminalreporter.line(f"{report.nodeid}: {report.longrepr[-1]}")
        terminalreporter.line("`./dev python` installs PyTorch 2. With CI=true, a skip fails.")


def pytest_sessionfinish(session):
    if os.environ.get("CI") == "true" and _skipped(session.config):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
