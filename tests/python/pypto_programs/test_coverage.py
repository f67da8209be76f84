"""Tensors that a launch leaves unwritten, wholly or in part."""

import pytest

from cubesim import _failures

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")

Rows = pypto.Tensor([pypto.DYNAMIC, 8])


@pytest.fixture(autouse=True)
def no_earlier_hints():
    _failures.forget_hints()


@pytest.mark.parametrize(
    ("offsets", "words"),
    [
        ([(0, 0), (4, 0)], "16 of the 80 elements of 'y' [10, 8], the first at [8, 0]"),
        ([(0, 0), (1, 0), (6, 0)], "8 of the 80 elements of 'y' [10, 8], the first at [5, 0]"),
        ([(0, 0), (4, 3), (8, 0)], "12 of the 80 elements of 'y' [10, 8], the first at [4, 0]"),
        ([(8, 0), (0, 0), (4, 0)], None),
    ],
)
def test_a_hint_counts_what_was_never_written(offsets, words):
    @pypto.jit
    def fill(y: Rows):
        pypto.set_vec_tile_shapes(4, 8)
        for place in offsets:
            pypto.assemble(pypto.ones(4, 8), place, y)

    fill(torch.zeros(10, 8))
    assert [words in line for line in _failures.hint_lines()] == ([True] if words else [])


def test_a_hint_names_an_output_that_was_only_rebound():
    @pypto.jit
    def both(x: Rows, rows: pypto.Tensor(), y: Rows, z: Rows):
        pypto.set_vec_tile_shapes(4, 8)
        y[:] = pypto.reshape(x, [4, 8], inplace=True) * 2
        z = y[0 : rows[0], :] + 1  # noqa: F841

    both(torch.ones(4, 8), torch.tensor([4]).int(), torch.zeros(4, 8), torch.zeros(4, 8))
    assert ["neither read nor wrote 'z'" in line for line in _failures.hint_lines()] == [True]


@pytest.mark.parametrize("block", [-1, 2])
def test_a_fault_says_where_a_view_left_its_tensor(block):
    @pypto.jit
    def page(cache: Rows, table: pypto.Tensor(), y: Rows):
        pypto.set_vec_tile_shapes(4, 8)
        y[:] = pypto.view(cache, [4, 8], [table[0] * 4, 0], valid_shape=[4, 8]) + 1

    with pytest.raises(pypto.error.PyptoRtError) as raised:
        page(torch.ones(8, 8), torch.tensor([block]).int(), torch.zeros(4, 8))
    assert f"at [{4 * block}, 0], which reach outside 'cache' [8, 8]" in raised.value.message


def test_a_store_by_indices_may_have_filled_the_gap():
    @pypto.jit
    def fill(y: Rows, slots: pypto.Tensor()):
        pypto.set_vec_tile_shapes(4, 8)
        y[0:, :] = pypto.ones(4, 8)
        pypto.scatter_update(y, -2, slots, pypto.ones(1, 8))

    fill(torch.zeros(5, 8), torch.tensor([[4]]))
    assert not _failures.hint_lines()


@pytest.mark.parametrize("rows", [0, 5])
def test_a_batch_may_be_empty(rows):
    @pypto.jit
    def total(x: Rows, y: Rows, unused: pypto.Tensor(), count: pypto.Tensor()):
        pypto.set_vec_tile_shapes(4, 8)
        doubled = pypto.tensor([x.shape[0], 8])
        halves = pypto.reshape(x, [2 * x.shape[0], 4], inplace=True)
        for first in pypto.loop(0, x.shape[0], 4):
            doubled[first:, :] = pypto.view(x, [4, 8], [first, 0]) * 2
        y[:] = pypto.view(doubled, [8, 8], [0, 0]) + 1
        count[0] = halves.shape[0]

    x, y, count = torch.randn(rows, 8), torch.zeros(rows, 8), torch.tensor([-1]).int()
    total(x, y, torch.empty(0), count)
    assert torch.equal(y, 2 * x + 1) and count == 2 * rows
    assert not _failures.hint_lines()
