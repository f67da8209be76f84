"""Programs that were written for PyPTO's earlier releases."""

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")

Tensor, FP32 = pypto.Tensor, pypto.DT_FP32
ROWS = pypto.frontend.dynamic("rows")


@pytest.mark.parametrize("rows", [ROWS, pypto.SymbolicScalar("rows")])
def test_a_named_extent_takes_its_value_at_each_call(rows):
    bands, seen = (rows + 3) // 4, []

    @pypto.jit
    def kernel(x: Tensor([rows, 8])):
        last = pypto.min(4, rows - 4 * (bands - 1))
        seen.append([list(pypto.loop(bands)), last, min(rows, 6), 20 / rows, x.shape[0] == rows])

    kernel(torch.zeros(5, 8))
    kernel(torch.zeros(11, 8))
    assert seen == [[[0, 1], 1, 5, 4, 1], [[0, 1, 2], 3, 6, 1, 1]]
    assert rows.is_symbol() and bands.is_expression()


def test_a_named_extent_that_no_parameter_has_is_refused():
    @pypto.jit
    def kernel(x: Tensor()):
        pypto.loop(ROWS)

    with pytest.raises(pypto.error.FeError, match="'rows' has a value only"):
        kernel(torch.zeros(5, 8))


def double_into(x, y):
    pypto.set_vec_tile_shapes(4, 8)
    for first in pypto.loop(0, ROWS, 4):
        y[first:, :] = pypto.view(x, [4, 8], [first, 0]) * 2


def test_a_returned_temporary_is_the_output_itself(results):
    @pypto.jit
    def returning(x: Tensor([ROWS, 8], FP32)) -> Tensor([ROWS, 8], FP32):
        pypto.tensor([ROWS, 8], FP32)
        y = pypto.tensor([ROWS, 8], FP32)
        double_into(x, y)
        return y

    x = torch.randn(10, 8, device="npu")
    y = returning(x)
    assert y.is_npu and torch.equal(y, 2 * x)
    assert (results[0].metrics["tasks"], results[0].metrics["workspace_bytes"]) == (3, 0)


def test_several_results_may_be_values_or_arguments():
    @pypto.jit
    def kernel(x: Tensor()) -> (Tensor([8], FP32), Tensor, Tensor):
        pypto.set_vec_tile_shapes(2, 4)
        return x + 1, pypto.cast(x, pypto.DT_FP16), x

    x = torch.randn(2, 4)
    flat, half, same = kernel(x)
    assert torch.equal(flat, x.flatten() + 1) and torch.equal(half, x.half()) and same is x


def test_results_must_be_those_of_the_annotation():
    @pypto.jit
    def kernel(x: Tensor()) -> tuple[Tensor, Tensor]:
        return x

    with pytest.raises(pypto.error.ParserError, match="annotated to return 2"):
        kernel(torch.ones(2))


def test_converted_tensors_may_stand_among_other_arguments():
    @pypto.jit
    def add(x: Tensor, amount, y: Tensor):
        pypto.set_vec_tile_shapes(4, 8)
        assert x.shape[0].is_symbol()
        y[:] = x + amount

    x, y = torch.rand(4, 8), torch.zeros(4, 8)
    add(pypto.from_torch(x, dynamic_axis=[0]), 2.0, y=pypto.from_torch(y))
    assert torch.equal(y, x + 2)


@pytest.mark.parametrize(
    ("flags", "named", "dtype", "parts"),
    [
        ((True, False), {}, torch.float32, 1),
        ((), {"enable_multi_data_load": True}, torch.float32, 1),
        ((True,), {"enable_split_k": False}, torch.float32, 1),
        ((True,), {}, torch.float16, 1),
        ((True,), {}, torch.float32, 2),
        ((False, True), {}, torch.float32, 2),
    ],
)
def test_only_the_last_flag_of_a_cube_tile_splits_k(results, flags, named, dtype, parts):
    @pypto.jit
    def product(a: Tensor(), y: Tensor()):
        pypto.set_vec_tile_shapes(16, 16)
        pypto.set_cube_tile_shapes([16, 16], [32, 32], [16, 16], *flags, **named)
        y[:] = pypto.matmul(a, a, y.dtype, b_trans=True)

    y = torch.zeros(16, 16, dtype=dtype)
    product(torch.ones(16, 64).half(), y)
    assert (y == 64).all()
    assert results[0].metrics["tasks"] == (1 if parts == 1 else parts + 1)


@pytest.mark.parametrize(
    ("options", "tasks"),
    [
        ({"cube_nbuffer_mode": 0, "cube_l1_reuse_mode": 0}, 96),
        ({"cube_nbuffer_mode": 1, "cube_l1_reuse_mode": 0}, 48),
        ({"cube_l1_reuse_mode": 0, "cube_l1_reuse_setting": {-1: 4}}, 24),
    ],
)
def test_a_merge_mode_yields_to_its_setting(results, options, tasks):
    @pypto.jit(pass_options=options)
    def product(a: Tensor(), b: Tensor(), y: Tensor()):
        pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16])
        y[:] = a @ b

    product(torch.ones(16, 16), torch.ones(16, 96 * 16), torch.ones(16, 96 * 16))
    assert results[0].metrics["tasks"] == tasks
