"""Tracing: arguments, results, sites and errors."""

import enum
import inspect
import pickle

import numpy as np
import pytest
from graphs import query, scale

import cubesim


def this_line():
    return inspect.currentframe().f_back.f_lineno


@pytest.fixture
def graph():
    return cubesim.Graph("test")


def test_values_tell_their_dtype_shape_and_valid_part(graph):
    x = graph.argument("x", "fp16", (100, 64))
    band = graph.call("view", x, [32, 64], (96, 0))
    assert (band.dtype, band.shape, band.valid) == ("fp16", (32, 64), (4, 64))
    joined = graph.call("cat", [x, x], axis=1)
    assert graph.call("cast", joined, "int8", saturate=True).dtype == "int8"
    assert joined.shape == (100, 128)
    values, indices = graph.call("topk", x, 3)
    assert (values.dtype, indices.dtype, indices.shape) == ("fp16", "int32", (100, 3))


def test_calls_give_integers_numbers_shapes_and_nothing(graph):
    table = graph.argument("table", "int64", (2,), data=np.array([7, -(2**40)]))
    assert graph.call("at", table, (1,)) == -(2**40)
    assert graph.call("chip_figure", "cores.cube") == 24.0
    assert graph.call("vec_tile", "8x64") == (8, 64)
    assert graph.call("submit") is None


def test_numbers_of_other_classes_and_bytes_pass(graph):
    class Small(enum.IntEnum):
        TWO = 2

    y = np.zeros((2, 3), np.float32)
    target = graph.argument("y", "fp32", (Small.TWO, np.int32(3)), data=y)
    table = graph.call("constant", "fp32", (2, 3), np.arange(6, dtype=np.float32).tobytes())
    total = graph.call("+", graph.call("*", table, np.float32(0.5)), Small.TWO)
    graph.call("assemble", total, (0, 0), target)
    graph.launch()
    assert y.tolist() == [[2, 2.5, 3], [3.5, 4, 4.5]]


def test_an_argument_is_an_input_unless_it_is_written(device):
    scale(np.ones((4, 8), np.float32), np.ones((4, 8), np.float32)).launch()
    assert query(device, "SELECT tensor, role FROM tensors") == [("x", "input"), ("y", "inout")]


def test_a_loop_counts_as_range_does_and_may_be_left(graph):
    assert list(graph.loop(10, 0, -3)) == list(range(10, 0, -3))
    assert list(graph.loop(0, 9, unroll=[128, 64, 32, 16, 8, 4, 2])) == list(range(9))
    for _ in graph.loop(0, 5):
        break
    assert graph.call("next_iteration", 3) is None


def test_an_error_comes_from_its_own_call_and_stays(graph):
    x = graph.argument("x", "fp16", (4, 4))
    with pytest.raises(cubesim.InvalidError) as first:
        graph.call("+", x, graph.call("cast", x, "fp32"))
    error = first.value
    assert (error.file, error.line, error.status) == (__file__, this_line() - 2, 2)
    assert error.message.startswith("'+': ")
    assert str(error) == f"{__file__}:{error.line}: {error.message}"
    for again in (lambda: graph.call("exp", x), graph.launch, graph.launch):
        with pytest.raises(cubesim.InvalidError) as later:
            again()
        assert str(later.value) == str(error)


def test_errors_cross_processes():
    copy = pickle.loads(pickle.dumps(cubesim.FaultError("race: ...", "kernel.py", 7)))
    assert (type(copy), copy.message, copy.file, copy.line, copy.status) == (
        (cubesim.FaultError, "race: ...", "kernel.py", 7, 1)
    )


@pytest.mark.parametrize(
    ("op", "arguments", "words"),
    [
        ("expp", [], "did you mean 'exp'"),
        ("exp", [{}], "a dict cannot be an argument"),
        ("full", [(2, 2.5), 1], "a list of up to 6 integers"),
        ("full", [(1,) * 7, 1], "a list of up to 6 integers"),
        ("arange", [2**70], "must be an integer"),
        ("label", ["a\0b"], "null character"),
    ],
)
def test_a_wrong_argument_is_named_at_its_line(graph, op, arguments, words):
    with pytest.raises(cubesim.InvalidError, match=words) as raised:
        graph.call(op, *arguments)
    assert (raised.value.file, raised.value.line) == (__file__, this_line() - 1)


def test_an_argument_by_position_and_by_name_is_refused(graph):
    with pytest.raises(cubesim.InvalidError, match="sum is given its axis twice"):
        graph.call("sum", graph.argument("x", "fp32", (4, 4)), 0, axis=1)


def test_a_value_of_another_graph_is_refused(graph):
    graph.argument("x", "fp32", (4,))
    stranger = cubesim.Graph("other").argument("x", "fp32", (4,))
    with pytest.raises(cubesim.InvalidError, match="not a value of this graph"):
        graph.call("exp", stranger)


def test_a_stated_site_is_cited(graph):
    with pytest.raises(cubesim.InvalidError) as raised:
        graph.call("vec_tile", "wide", site=("my model.py", 12))
    assert (raised.value.file, raised.value.line) == ("my model.py", 12)


def test_an_exception_in_the_build_function_comes_out_as_it_is(device):
    with pytest.raises(ZeroDivisionError):
        cubesim.launch("broken", lambda graph: [1 / 0 for _ in graph.loop(0, 4)])
    assert device.launch_count == 0


def test_an_ended_graph_takes_no_calls_and_a_closed_one_no_launch():
    graph = scale((4, 8), (4, 8))
    with pytest.raises(cubesim.InvalidError, match="has ended"):
        graph.call("submit")
    graph.close()
    graph.close()
    with pytest.raises(cubesim.InvalidError, match="is closed"):
        graph.launch()


def test_an_element_cannot_be_read_before_it_exists(graph):
    with pytest.raises(cubesim.InvalidError, match=r"'lengths' .* no contents yet"):
        graph.call("at", graph.argument("lengths", "int32", (4,)), (0,))


def test_a_notice_is_given_once_with_the_line(capsys):
    for _ in range(2):
        cubesim.notice("this test's option has no effect")
    expected = f"cubesim: {__file__}:{this_line() - 1}: warning: this test's option has no effect\n"
    assert capsys.readouterr().err == expected
