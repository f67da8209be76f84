"""The other spellings that PyPTO's manual shows, and what common mistakes are told."""

import math

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")


def assembled(x):
    whole = pypto.tensor([8, 8])
    pypto.assemble([(x, [0, 0]), (-x, [4, 0])], out=whole)
    return whole


@pytest.mark.parametrize(
    ("body", "golden"),
    [
        (lambda x: pypto.add(input=x, other=x, alpha=2.0), lambda x: 3 * x),
        (lambda x: pypto.sub(input_tensor=x, other=3.0, alpha=2.0), lambda x: x - 6),
        (lambda x: x.neg().abs(), lambda x: x),
        (lambda x: pypto.log(x, pypto.LogBaseType.LOG_2), torch.log2),
        (lambda x: pypto.log(x, pypto.LogBaseType.LOG_10), torch.log10),
        (lambda x: pypto.log(x, pypto.PrecisionType.INTRINSIC), torch.log),
        (lambda x: x.permute(perm=[1, 0]), torch.t),
        (lambda x: pypto.pad(x, pad=(0, 2)), lambda x: torch.nn.functional.pad(x, (0, 2))),
        (lambda x: pypto.view(x, [4, 4], [2, 4], [2, 4]), lambda x: x[2:, 4:]),
        (lambda x: pypto.reshape(x, [8, 4], [2, 4]), lambda x: x[0].view(2, 4)),
        (
            lambda x: x[:, 4:12].fillpad("constant", "-inf").exp()[:, 3:5],
            lambda x: x[:, 7:].exp() * torch.tensor([1, 0]),
        ),
        (lambda x: pypto.view(x, view_shape=[2, 4], offset=[2, 4]), lambda x: x[2:, 4:]),
        (lambda x: pypto.atan(self=pypto.abs(a=x)), torch.atan),
        (lambda x: pypto.pow(base=pypto.prod(self=x, dim=0), other=2), lambda x: x.prod(0) ** 2),
        (lambda x: pypto.gathermask(self=x, pattern_mode=2), lambda x: x[:, 1::2]),
        (assembled, lambda x: torch.cat([x, -x])),
    ],
)
def test_a_spelling_of_the_manual(check, body, golden):
    x = torch.rand(4, 8) + 1
    check(body, x, expected=golden(x), close=True)


def test_names_may_come_from_the_modules_that_define_them():
    from pypto.config import set_pass_options
    from pypto.enum import DataType
    from pypto.tensor import Tensor

    from pypto.runtime import RunMode

    found = [set_pass_options, DataType, RunMode, Tensor]
    assert found == [pypto.set_pass_options, pypto.DataType, pypto.RunMode, pypto.tensor]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.uint32, torch.uint64])
def test_indices_may_be_unsigned(check, dtype):
    def put(x, index):
        y = pypto.zeros(201, 8)
        pypto.index_put_(y, (index,), x)
        return y

    x, index = torch.rand(2, 8), torch.tensor([200, 1])
    check(put, x, index.to(dtype), expected=torch.zeros(201, 8).index_put((index,), x))


def test_what_from_torch_gives_needs_no_annotation():
    @pypto.jit
    def add(x, y, amount):
        pypto.set_vec_tile_shapes(4, 8)
        assert x.shape[0].is_symbol()
        y[:] = x + amount

    x, y = torch.rand(4, 8), torch.zeros(4, 8)
    add(pypto.from_torch(x, "x", [0]), pypto.from_torch(y), 2.0)
    assert torch.equal(y, x + 2)


def test_a_named_symbol_is_a_dynamic_extent_and_bounds_may_be_keywords(capsys):
    seen = []

    @pypto.jit
    def count(x: pypto.Tensor([pypto.SymbolicScalar("rows"), 8])):
        seen.extend(pypto.loop(0, x.shape[0], step=2))
        seen.extend(pypto.loop(start=3, end=x.shape[0]))

    count(torch.zeros(5, 8))
    assert seen == [0, 2, 4, 3, 4]
    assert "by position" in capsys.readouterr().err


def too_large(x):
    pypto.set_vec_tile_shapes(512, 512)
    return pypto.full([512, 512], 1.0, pypto.DT_FP32).exp().sum(0, True)[:, :8] + x


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda x: x + pypto.cast(x, pypto.DT_FP16), r"pypto.cast\(x, pypto.DT_FP32\)"),
        (lambda x: pypto.cast(x, pypto.DT_INT64) + 1, r"pypto.cast\(x, pypto.DT_INT32\)"),
        (lambda x: x[0, 0], "element can be read only from integers"),
        (lambda x: x @ x, "a_trans or b_trans"),
        (too_large, r"try pypto.set_vec_tile_shapes\(\d+, \d+\)"),
        (lambda x: x.to(pypto.DT_FP16), "no 'to'; use pypto.cast"),
        (lambda x: x.erf(), "use pypto.erf"),
        (lambda x: x.sum(), r"^sum\(\) missing"),
        (lambda x: pypto.max(x, 0), "maximum or amax"),
        (lambda x: pypto.reduce_max(x), "no 'reduce_max'; use amax"),
        (lambda x: pypto.sigmod(x), "use pypto.sigmoid"),
        (lambda x: pypto.exp(x, x), "precision_type is Tensor"),
        (lambda x: pypto.div(x, x, "floor"), "precision_type is 'floor'"),
        (lambda x: pypto.cast(x, pypto.DT_INT32, satmode=True), "SaturationMode.ON"),
        (lambda x: pypto.gelu(x), "use x . 0.5 . .1 . pypto.erf"),
        (lambda x: (x > 0) & (x < 1), "use pypto.logical_and"),
        (lambda x: x.sum(1)[:, None], "use unsqueeze"),
        (torch.exp, "PyTorch's exp was given a pypto.Tensor"),
    ],
)
def test_a_mistake_is_told_in_pyptos_words(compute, body, words):
    with pytest.raises((pypto.error.PyptoError, AttributeError, TypeError), match=words):
        compute(body, torch.rand(4, 8), like=torch.rand(4, 8))


def test_a_mistake_that_python_allows_draws_a_warning(capsys):
    @pypto.jit
    def lost(x: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_vec_tile_shapes(4, 8)
        y += max(x, x * 2)
        for i in pypto.loop(2, 3):
            assert (1 / i, math.ceil(i / 4)) == (0, 0)

    lost(torch.rand(4, 8), torch.zeros(4, 8))
    warnings = capsys.readouterr().err
    assert "a tensor is always true" in warnings
    assert "1 / n is 0" in warnings
    assert "use pypto.ceildiv" in warnings
    assert "lost stores nothing" in warnings


@pytest.mark.parametrize("is_used", [False, True])
def test_a_store_to_a_view_warns_if_it_is_lost(capsys, is_used):
    @pypto.jit
    def fill(x: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_vec_tile_shapes(4, 8)
        row = y[1]
        row[0:4] = x
        if is_used:
            y[1] = row

    y = torch.zeros(2, 8)
    fill(torch.ones(4), y)
    assert y.sum() == 4 * is_used
    assert ("a copy of part of 'y'" in capsys.readouterr().err) != is_used


def test_events_time_the_launches_between_them(results):
    @pypto.jit
    def double(x: pypto.Tensor()):
        pypto.set_vec_tile_shapes(4, 8)
        x[:] = x * 2

    x, graph = torch.ones(4, 8).npu(), torch.npu.NPUGraph()
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    double(x)
    with torch.npu.graph(graph):
        double(x)
    start.record()
    graph.replay()
    graph.replay()
    double(x)
    end.record()
    assert (x == 16).all()
    timed_us = sum(result.metrics["time_us"] for result in results[1:])
    assert start.elapsed_time(end) == pytest.approx(timed_us / 1000)


def test_a_printed_tensor_shows_what_is_valid():
    x = pypto.tensor([5, 8], name="x")
    with pypto.function("printing", [x]):
        assert str(x) == "Tensor([5, 8], DataType.DT_FP32, 'x')"
        assert str(x[4:8]) == "Tensor([4, 8], DataType.DT_FP32, '', valid_shape=[1, 8])"
