"""PyPTO programs of our own. Every expected value comes from PyTorch or is worked out by hand."""

import pytest


@pytest.fixture(autouse=True)
def fresh_program(tmp_path, monkeypatch):
    """Starts each test with no tiles or options, seeded random numbers, and a folder of its own."""
    torch, pypto = pytest.importorskip("torch"), pytest.importorskip("pypto")
    torch.manual_seed(0)
    pypto.reset_options()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cubesim._sites._noticed", set())


@pytest.fixture
def results(device):
    """Collects the result of each launch."""
    launched = []
    device.listener = lambda result, _: launched.append(result)
    return launched


@pytest.fixture
def compute():
    """Runs `body(*inputs)` as a kernel, and gives its result, which must have a tensor's type."""
    torch, pypto = pytest.importorskip("torch"), pytest.importorskip("pypto")

    def run(body, *inputs, like, tile=(4, 16, 8, 16)):
        out = torch.zeros_like(like, memory_format=torch.contiguous_format)
        tensors = [pypto.from_torch(x) for x in (*inputs, out)]
        with pypto.function("compute", *tensors):
            pypto.set_vec_tile_shapes(*tile)
            pypto.set_cube_tile_shapes([32, 32], [32, 64], [32, 32])
            result = body(*tensors[:-1])
            assert (result.valid_shape, result.dtype) == (tensors[-1].shape, tensors[-1].dtype)
            tensors[-1].move(result)
        pypto.runtime._device_run_once_data_from_host(*tensors)
        return out

    return run


@pytest.fixture
def check(compute):
    """Holds `body(*inputs)` to a golden: exactly, or if `close`, within PyTorch's tolerances."""
    torch = pytest.importorskip("torch")

    def run(body, *inputs, expected, close=False, **named):
        actual = compute(body, *inputs, like=expected, **named)
        exact = {} if close else {"rtol": 0, "atol": 0}
        torch.testing.assert_close(actual, expected, equal_nan=True, **exact)

    return run
