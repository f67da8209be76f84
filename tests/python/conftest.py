import pytest

import cubesim

cubesim.use_standins(table=False)


@pytest.fixture(autouse=True)
def device(tmp_path):
    """Gives each test a cold device, and a store of its own."""
    with cubesim.use_device(cubesim.Device(db=tmp_path / "cubesim.db")) as current:
        yield current
