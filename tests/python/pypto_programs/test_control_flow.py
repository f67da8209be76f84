"""Symbolic scalars, loops and conditions."""

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")

Rows = pypto.Tensor([pypto.DYNAMIC, 16], pypto.DT_FP32)


def test_scalars_divide_as_in_c():
    seven, four = pypto.SymbolicScalar(7), pypto.SymbolicScalar(4)
    results = [seven / 2, -1 // four, -seven // 2, -seven % 4, 9 % -four, 9 / four, 1 - four]
    assert [s.concrete() for s in results] == [3, 0, -3, -3, 1, 2, -3]
    assert pypto.ceildiv(seven, 4) == 2
    with pytest.raises(pypto.error.FeError, match="float"):
        seven * 0.5


def test_conditions_are_scalars_and_their_operators_logical():
    two, four = pypto.SymbolicScalar(2), pypto.SymbolicScalar(4)
    results = [two & four, two | 0, ~two, (two < four) + 1, (four <= 3) * 5, two.max(3)]
    results += [pypto.min(1, 5), pypto.SymbolicScalar.tenary(two > 4, 8, 9)]
    assert [s.concrete() for s in results] == [1, 1, 0, 2, 0, 3, 1, 9]


def test_kinds_of_scalar():
    count = 3
    constant, named = pypto.SymbolicScalar(1) + 1, pypto.SymbolicScalar("count")
    kinds = [
        (s.is_immediate(), s.is_symbol(), s.is_expression()) for s in (constant, named, named + 1)
    ]
    assert kinds == [(True, False, False), (False, True, False), (False, False, True)]
    assert (named, pypto.SymbolicScalar("n", 5)) == (count, 5)
    with pypto.function("counting"):
        assert pypto.SymbolicScalar("nobody") == 0


def test_only_dynamic_extents_are_scalars_and_builtins_keep_them():
    seen, plain_min = [], min

    @pypto.jit
    def kernel(x: Rows):
        seen.extend(
            [x.shape[0] / 2, x.shape[1] / 32, min(3, x.shape[0]) / 2, max(9, x.shape[0]) / 2]
        )

    kernel(torch.empty(5, 16))
    assert seen == [2, 0.5, 1, 4] and min is plain_min


@pytest.mark.parametrize("rows", [1, 8, 21])
def test_a_loop_over_a_dynamic_extent_has_a_short_last_band(rows):
    @pypto.frontend.jit
    def center(x: Rows, y: Rows, band=8):
        pypto.set_vec_tile_shapes(4, 16)
        for first in pypto.loop(0, x.shape[0], band, name="bands", idx_name="i", unknown=1):
            valid = [(x.shape[0] - first).min(band), 16]
            part = pypto.view(x, [band, 16], [first, 0], valid_shape=valid)
            y[first:, :] = part - part.sum(-1, True) / 16.0

    x, y = torch.randn(rows, 16), torch.empty(rows, 16)
    center(x, y)
    torch.testing.assert_close(y, x - x.mean(-1, True))


def test_a_total_is_carried_over_as_many_rows_as_an_input_says():
    @pypto.jit
    def totals(x: Rows, lengths: pypto.Tensor([pypto.DYNAMIC], pypto.DT_INT32), y: Rows):
        pypto.set_vec_tile_shapes(1, 16)
        for sequence in pypto.loop(lengths.shape[0]):
            total = pypto.tensor([1, 16], pypto.DT_FP32)
            for row in pypto.loop(lengths[sequence], unroll_list=[2], submit_before_loop=True):
                if pypto.is_loop_begin(row):
                    total[:] = x[row : row + 1]
                else:
                    total[:] = total + x[row : row + 1]
                if pypto.cond(pypto.is_loop_end(row)):
                    y[sequence:, :] = total
            for _ in pypto.loop(lengths[sequence] == 0):
                y[sequence:, :] = pypto.zeros(1, 16)

    x, y = torch.randint(0, 9, (5, 16)).float(), torch.ones(3, 16)
    totals(x, torch.tensor([5, 0, 1], dtype=torch.int32), y)
    assert torch.equal(y, torch.stack([x.sum(0), torch.zeros(16), x[0]]))


def test_loop_unroll_runs_once_for_each_group():
    groups = []

    @pypto.jit
    def double(x: Rows, y: Rows):
        pypto.set_vec_tile_shapes(4, 16)
        for first, count in pypto.loop_unroll(x.shape[0], unroll_list=[4, 8]):
            groups.append((first, count, pypto.is_loop_begin(first), pypto.is_loop_end(first)))
            y[first:, :] = pypto.view(x, [count, 16], [first, 0]) * 2

    x, y = torch.randn(22, 16), torch.empty(22, 16)
    double(x, y)
    assert groups == [(0, 8, 1, 0), (8, 8, 0, 0), (16, 4, 0, 0), (20, 1, 0, 0), (21, 1, 0, 1)]
    assert torch.equal(y, x * 2)


def test_loops_step_and_count_down():
    with pypto.function("indices"):
        assert list(pypto.loop_unroll(1, 10, 2, unroll_list={2})) == [(1, 4), (5, 4), (9, 2)]
        assert [(i, pypto.is_loop_end(i)) for i in pypto.loop(4, 0, -3)] == [(4, 0), (1, 1)]
        for i in pypto.loop(1):
            with pytest.raises(pypto.error.FeError, match="not an index"):
                pypto.is_loop_begin(i + 0)


def test_each_iteration_starts_from_the_tile_before_the_loop_even_after_a_break():
    seen = []

    @pypto.jit
    def kernel():
        seen.append(pypto.get_vec_tile_shapes())
        pypto.set_vec_tile_shapes(2)
        for i in pypto.loop(9):
            seen.append(pypto.get_vec_tile_shapes())
            pypto.set_vec_tile_shapes(3)
            if i == 1:
                break
        seen.append(pypto.get_vec_tile_shapes())

    pypto.set_vec_tile_shapes(1)
    kernel()
    assert [*seen, pypto.get_vec_tile_shapes()] == [[1], [2], [2], [2], [1]]


def test_an_error_in_a_loop_leaves_nothing_behind():
    @pypto.jit
    def kernel():
        pypto.set_vec_tile_shapes(2)
        held = pypto.loop(3)
        for _ in held:
            raise KeyError("stop")

    with pytest.raises(pypto.error.ParserError) as raised:
        kernel()
    pypto.set_vec_tile_shapes(7)
    del raised
    assert pypto.get_vec_tile_shapes() == [7]


def test_counters_in_a_tensor_may_be_stepped_thousands_of_times():
    @pypto.jit
    def number(kinds: pypto.Tensor(), counts: pypto.Tensor(), places: pypto.Tensor()):
        pypto.set_vec_tile_shapes(8, 8)
        flat = counts.reshape([6], inplace=True)
        for i in pypto.loop(kinds.shape[0]):
            kind = kinds[i]
            places[i] = counts[kind // 3, kind % 3]
            flat[kind] = flat[kind] + 1
            if i == 5:
                counts[:] = counts + 100

    kinds = torch.randint(6, [1500], dtype=torch.int32)
    counts, places = torch.zeros(2, 3, dtype=torch.int32), torch.zeros_like(kinds)
    number(kinds, counts, places)
    earlier = (kinds[:, None] == kinds).tril(-1).sum(1)
    assert places.tolist() == (earlier + 100 * (torch.arange(1500) > 5)).tolist()
    assert counts.flatten().tolist() == (kinds.bincount() + 100).tolist()
