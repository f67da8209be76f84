"""Both forms of launch: annotations, arguments, errors and options."""

import importlib
import inspect
import json
import sqlite3
from pathlib import Path

import numpy
import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")

torch_npu = pytest.importorskip("torch_npu")

FeError, Tensor = pypto.error.FeError, pypto.Tensor


def increment(x: Tensor(), y: Tensor(), by=1):
    pypto.set_vec_tile_shapes(1, 16)
    y[:] = x + by


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


def kernel_taking(annotation):
    @pypto.jit
    def kernel(x: annotation):
        pass

    return kernel


@pytest.mark.parametrize(
    "annotation",
    [
        Tensor,
        Tensor(),
        Tensor([]),
        Tensor[...],
        Tensor([4, 8], pypto.DT_FP16),
        Tensor([pypto.STATIC]),
        Tensor([4, ...]),
        Tensor([pypto.frontend.dynamic("n"), 8]),
        Tensor[pypto.DT_FP16, "name", (4, 8)],
        Tensor[{"shape": [4, 8], "dtype": pypto.DT_FP16}],
        "Tensor([4, 8])",
    ],
)
def test_annotations_that_fit(annotation):
    assert kernel_taking(annotation)(torch.empty(4, 8, dtype=torch.float16)) is None


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Tensor([4, 9]), r"\[4, 8\], which does not match the shape"),
        (Tensor([4]), "does not match the shape"),
        (Tensor([pypto.DYN, 8, pypto.STATIC]), r"\[DYNAMIC, 8, STATIC\]"),
        (Tensor([..., 8]), "only come last"),
        (Tensor([4, 8], pypto.DT_BF16), "does not match the dtype"),
        (Tensor[[4, 8]], "DT_FP32"),
        (torch.Tensor, "not annotated as one"),
    ],
)
def test_annotations_that_do_not_fit(annotation, message):
    with pytest.raises(FeError, match=message):
        kernel_taking(annotation)(torch.empty(4, 8, dtype=torch.float16))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda kernel, x: kernel(x), "takes 2 tensors"),
        (lambda kernel, x: kernel(x, y=x), "by position"),
        (lambda kernel, x: kernel(x, x, size=2), "size"),
        (lambda kernel, x: kernel(x.T, x), "not contiguous"),
        (lambda kernel, x: kernel(x.numpy(), x), "numpy.ndarray"),
        (lambda kernel, x: kernel(x.double(), x), "DT_DOUBLE is not supported"),
    ],
)
def test_calls_that_are_refused(call, message):
    with pytest.raises(FeError, match=message):
        call(pypto.jit(increment), torch.empty(4, 8))


def test_an_inlined_function_checks_its_annotations(check):
    @pypto.frontend.function
    def twice(x: Tensor([4, 8])):
        return x * 2

    check(twice, torch.ones(4, 8), expected=torch.full((4, 8), 2.0))
    with pytest.raises(FeError, match="does not match the shape"):
        check(twice, torch.ones(4, 9), expected=torch.ones(4, 9))


def test_only_what_is_stored_changes():
    @pypto.jit
    def kernel(x: Tensor(), short: Tensor(), flat: Tensor(), rebound: Tensor(), lone: Tensor()):
        pypto.set_vec_tile_shapes(2, 4)
        short[:] = x
        flat.move(x)
        rebound += 1
        lone[:] = lone * 3

    x, short, flat = torch.arange(8.0).view(2, 4), torch.ones(3, 4), torch.ones(8)
    rebound, lone = torch.ones(2, 4), torch.tensor(2.0)
    kernel(x, short, flat, rebound, lone)
    assert torch.equal(short, torch.cat([x, torch.ones(1, 4)])) and torch.equal(flat, x.flatten())
    assert torch.equal(rebound, torch.ones(2, 4)) and lone == 6


def test_one_storage_under_two_names_keeps_program_order():
    @pypto.jit
    def kernel(state: Tensor(), state_out: Tensor(), y: Tensor()):
        pypto.set_vec_tile_shapes(2, 4)
        before = state[0:2, :]
        state_out[0:] = pypto.full([4], 5.0, pypto.DT_FP32)
        y[:] = before + state

    state, y = torch.ones(2, 4), torch.empty(2, 4)
    kernel(state, state.view(8), y)
    assert y[:, 0].tolist() == [6, 2] and state[:, 0].tolist() == [5, 1]


def test_the_older_form_binds_raw_bytes_later_and_again():
    a, b = pypto.tensor([4, 8], pypto.DT_FP32, "same"), pypto.tensor([4, 8], pypto.DT_FP32, "same")
    with pypto.function("double", a, "ignored", b) as once:
        for _ in once:
            pypto.set_vec_tile_shapes(2, 8)
            b.move(a * 2)
    for x in (torch.randn(32), torch.randn(2, 16)):
        y = torch.ones(40)
        pypto.runtime._device_run_once_data_from_host(pypto.from_torch(x), pypto.from_torch(y))
        assert torch.equal(y, torch.cat([x.flatten() * 2, torch.ones(8)]))


def test_the_older_form_cannot_read_data_that_it_does_not_have_yet():
    lengths = pypto.tensor([4], pypto.DT_INT32, "lengths")
    with pytest.raises(FeError, match="lengths"), pypto.function("early", lengths):
        lengths[0]


def test_a_parallel_loop_keeps_several_iterations_open(results):
    def body(x: Tensor(), y: Tensor()):
        pypto.set_vec_tile_shapes(1, 16)
        for row in pypto.loop(8, parallel=True):
            y[row : row + 1, :] = x[row : row + 1, :] + 1

    for width in (1, 8):
        options = {"stitch_function_max_num": 1, "device_sched_parallelism": width}
        y = torch.zeros(8, 16)
        pypto.jit(body, runtime_options=options)(torch.ones(8, 16), y)
        assert (y == 2).all()
    assert 3 * results[1].metrics["span_us"] < results[0].metrics["span_us"]


def device_us(action):
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    start.record()
    action()
    end.record()
    return 1000 * start.elapsed_time(end)


def test_the_aicpus_start_early_in_a_graph_or_when_asked():
    x = torch.zeros(1, 16, device="npu")

    class Model(torch.nn.Module):
        def __init__(self, mode):
            super().__init__()
            self.kernel = pypto.jit(increment, runtime_options={"launch_early_mode": mode})

        def forward(self):
            self.kernel(x, x)

    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        Model(0)()
    early_us, eager_us = device_us(Model(1)), device_us(Model(0))
    assert eager_us > early_us + 20
    assert device_us(graph.replay) == pytest.approx(early_us, abs=1)
    assert device_us(torch.compile(Model(0))) == pytest.approx(early_us, abs=1)
    assert device_us(torch.compile(Model(0).forward)) == pytest.approx(early_us, abs=1)
    assert device_us(torch.compile(Model(2))) == pytest.approx(eager_us, abs=1)


def test_a_captured_graph_launches_again_at_each_later_replay():
    x, graph = torch.zeros(1, 16, device="npu"), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        pypto.jit(increment)(x, x)
    for _ in range(3):
        graph.replay()
    assert x.cpu().tolist() == [[3] * 16]


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        (lambda x: x + pypto.ones(2, 3), FeError, "cannot broadcast"),
        (lambda x: x + pypto.cast(x, pypto.DT_BF16), FeError, "differ in dtype"),
        (lambda x: pypto.cast(x, pypto.DT_BF16) * x, FeError, "differ in dtype"),
        (lambda x: pypto.cast(x, pypto.DT_INT32) * 2.0, FeError, "a float cannot meet"),
        (lambda x: x.unsqueeze(0).exp(), FeError, "has 3 axes, but the vector tile"),
        (lambda x: x + torch.ones(2, 8), FeError, "a torch.Tensor stands where"),
        (lambda x: x[::2], FeError, "cannot have a step"),
        (lambda x: x[0.5], FeError, "not a float"),
        (lambda x: pypto.tensor() + x, FeError, "no shape yet"),
        (lambda x: pypto.cast(x, pypto.DT_FP8E4M3), FeError, "not supported"),
        (lambda x: pypto.quant_mx(x), FeError, "not supported: it needs the Ascend 950"),
        (lambda x: pypto.distributed.shmem_put(x), FeError, "not supported: it needs several"),
        (lambda x: list(x), pypto.error.ParserError, "not iterable"),
        (lambda x: x.shape[2], pypto.error.ParserError, "IndexError"),
    ],
)
def test_an_error_cites_the_users_line(body, kind, message):
    @pypto.jit
    def kernel(x: Tensor()):
        pypto.set_vec_tile_shapes(2, 8)
        body(x)

    with pytest.raises(kind, match=message) as raised:
        kernel(torch.ones(2, 8))
    assert (raised.value.file, raised.value.line) == (__file__, body.__code__.co_firstlineno)


def test_mistakes_about_the_kernel_as_a_whole():
    def returning(x: Tensor()):
        return x

    def untiled(x: Tensor()):
        x[:] = x + 1

    def overflowing(x: Tensor()):
        pypto.set_vec_tile_shapes(512, 512)
        x[:] = x + 1

    x = torch.ones(512, 512)
    with pytest.raises(pypto.error.ParserError, match="returns a value"):
        pypto.jit(returning)(x)
    with pytest.raises(FeError, match="no vector tile"):
        pypto.jit(untiled)(x)
    with pytest.raises(pypto.error.PassError, match="UB"):
        pypto.jit(overflowing)(x)
    with pytest.raises(FeError, match="belong in a kernel"):
        pypto.ones(2)


def test_a_vector_tile_lines_up_from_the_front(results):
    @pypto.jit(pass_options={"vec_nbuffer_setting": {-1: 1}})
    def kernel(x: Tensor(), y: Tensor()):
        pypto.set_vec_tile_shapes(2, 64, 1)
        y[:] = x + 1

    kernel(torch.ones(6, 128), torch.ones(6, 128))
    assert results[0].metrics["tasks"] == 3 * 2


@pytest.mark.parametrize(
    ("setting", "tasks"),
    [
        ({-1: 1}, 8),
        ({-1: 2}, 8),  # The 8 subgraphs have no neighbour in common.
        ({"DEFAULT": 2}, 4),
        ({"DEFAULT": 1, "Step 1": 4}, 2),
        ({-1: 2, 0: 8, -2: 1}, 1),
        ({-1: 2, 1: 8, -2: 1}, 4),
        ({"DEFAULT": 2, "func8_0": 8}, 1),
        ({"DEFAULT": 2, "func8_0": 8, "func9_0": 8}, 4),
    ],
)
def test_merge_settings(results, setting, tasks):
    @pypto.jit(pass_options={"vec_nbuffer_setting": setting})
    def kernel(x: Tensor(), y: Tensor()):
        pypto.set_semantic_label("Step 1")
        increment(x, y)

    kernel(torch.ones(8, 16), torch.ones(8, 16))
    assert results[0].metrics["tasks"] == tasks


def test_numbered_keys_follow_a_chain_of_products(results, capfd):
    def chain(a: Tensor(), b: Tensor(), y: Tensor()):
        pypto.set_cube_tile_shapes([16, 16], [64, 64], [16, 16])
        y[:] = pypto.matmul(pypto.matmul(a, b, pypto.DT_FP32), b, pypto.DT_FP32)

    def pair(a: Tensor(), b: Tensor(), y: Tensor()):
        pypto.set_cube_tile_shapes([16, 16], [64, 64], [16, 16])
        y[0:8] = pypto.matmul(a[0:8], b, pypto.DT_FP32)
        y[8:] = pypto.matmul(a[8:], b, pypto.DT_FP32, b_trans=True)

    tensors = torch.ones(16, 64), torch.ones(64, 64), torch.ones(16, 64)
    jit = pypto.jit(pass_options={"cube_l1_reuse_setting": {-1: 1, 0: 2, 1: 4}})
    jit(chain)(*tensors)
    assert results[0].metrics["tasks"] == 4 // 2 + 4 // 4
    jit(pair)(*tensors)
    assert "any number from 0 to 1" in capfd.readouterr().err
    assert results[1].metrics["tasks"] == 4 + 4


@pytest.mark.parametrize(("scope", "tasks"), [(-1, 8), (1, 8), ((1, True, False), 1)])
def test_a_scope_takes_an_id_or_three_fields(results, scope, tasks):
    @pypto.jit
    def kernel(x: Tensor(), y: Tensor()):
        pypto.set_pass_options(sg_set_scope=scope)
        increment(x, y)

    kernel(torch.ones(8, 16), torch.ones(8, 16))
    assert results[0].metrics["tasks"] == tasks


def test_an_update_in_place_needs_no_workspace(results):
    kernel, x = pypto.jit(increment), torch.ones(8, 16)
    kernel(x, x)
    assert (results[0].metrics["tasks"], results[0].metrics["workspace_bytes"]) == (8, 0)
    assert torch.equal(x, torch.full((8, 16), 2.0))


def test_runtime_options_are_read_at_each_call(device):
    runtime = {}
    kernel, x = pypto.jit(runtime_options=runtime)(increment), torch.ones(2, 16)
    for mode in range(4):
        runtime["device_sched_mode"] = mode
        kernel(x, x)
    query = "SELECT value FROM settings WHERE name = 'sched' ORDER BY run_id"
    schedulers = [row[0] for row in sqlite3.connect(device.db).execute(query)]
    assert schedulers == ["fifo", "l2-affinity", "fair", "l2-affinity+fair"]


def test_a_thread_limit_of_0_is_no_limit(results):
    for limit in (0, 7):
        kernel = pypto.jit(increment, runtime_options={"launch_sched_aicpu_num": limit})
        kernel(torch.ones(64, 16), torch.ones(64, 16))
    assert results[0].metrics["tasks"] == results[1].metrics["tasks"] > 0


def test_options_are_scoped_and_keep_a_functions_signature():
    @pypto.options(pass_options={"sg_set_scope": 3}, vec_tile_shapes=[2, 4])
    def inner(a, b=2):
        pypto.set_pass_options(cube_nbuffer_setting={-1: 4})
        return pypto.get_pass_options(), pypto.get_vec_tile_shapes()

    for options, tile in (inner(1), inner(1)):
        assert (options["sg_set_scope"], options["cube_nbuffer_setting"], tile) == (
            3,
            {-1: 4},
            [2, 4],
        )
    assert str(inspect.signature(inner)) == "(a, b=2)"
    assert pypto.get_pass_options()["cube_nbuffer_setting"] == {-1: 1}
    pypto.set_cube_tile_shapes([16, 32], [64, 128], [16, 16])
    assert pypto.get_cube_tile_shapes() == ([16, 32], [64, 128, 128], [16, 16], False)


def test_an_option_with_no_effect_says_so_once_at_its_line(capsys):
    line = next_line()
    kernel = pypto.jit(pass_options={"enable_slice": True, "vec_nbufer_setting": {}})(increment)
    for _ in range(2):
        kernel(torch.ones(2, 16), torch.ones(2, 16))
    assert capsys.readouterr().err.splitlines() == [
        f"cubesim: {__file__}:{line}: warning: the option enable_slice has no effect in cubesim",
        f"cubesim: {__file__}:{line}: warning: cubesim knows no option vec_nbufer_setting, "
        "and ignores it; did you mean vec_nbuffer_setting?",
    ]


def test_a_compile_stage_runs_nothing(device):
    x = torch.ones(2, 16)
    pypto.jit(increment, host_options={"compile_stage": pypto.CompStage.TILE_GRAPH})(x, x)
    assert device.launch_count == 0 and x.max() == 1


def test_a_cache_policy_set_after_use_still_holds(results):
    @pypto.jit
    def kernel(x: Tensor(), y: Tensor(), bypass):
        for i in pypto.loop(2, submit_before_loop=True):
            pypto.set_vec_tile_shapes(64, 64)
            y[i * 64 :, :] = x + 1
        x.set_cache_policy(pypto.CachePolicy.NONE_CACHEABLE, bypass)

    for bypass in (False, True):
        kernel(torch.ones(64, 64), torch.ones(128, 64), bypass)
    cached, bypassed = (result.metrics["hbm_read_bytes"] for result in results)
    assert bypassed - cached == 64 * 64 * 4


def test_pass_verify_save_is_a_probe(results):
    @pypto.jit
    def kernel(x: Tensor()):
        pypto.set_vec_tile_shapes(1, 16)
        for i in pypto.loop(3):
            pypto.pass_verify_save(x[i : i + 1] * 2, "row $n", cond=i > 1, n=i)

    x = torch.randn(3, 16).bfloat16()
    kernel(x)
    assert list(results[0].probes) == ["row_2"]
    saved = numpy.load(Path(pypto.pypto_impl.LogTopFolder(), "tensor", "row_2.npy"))
    assert saved.flatten().tolist() == (x[2] * 2).tolist()


def test_debug_mode_writes_a_timeline():
    pypto.jit(increment, debug_options={"runtime_debug_mode": 1})(
        torch.ones(2, 16), torch.ones(2, 16)
    )
    timeline = json.loads(Path(pypto.pypto_impl.LogTopFolder(), "merged_swimlane.json").read_text())
    assert timeline["traceEvents"][0]["args"] == {"name": "Machine View"}


def test_names_that_programs_import():
    for module in ("frontend", "experimental", "runtime", "error", "converter", "operation"):
        assert importlib.import_module(f"pypto.{module}") is getattr(pypto, module)
    assert importlib.import_module("pypto.symbolic_scalar").SymInt is pypto.SymInt
    assert (pypto.tensor, pypto.symbolic_scalar) == (Tensor, pypto.SymbolicScalar)
    assert all(getattr(pypto, dtype.name) is dtype for dtype in pypto.DataType)
    assert (str(pypto.DT_FP32), pypto.bytes_of(pypto.DT_BF16)) == ("DataType.DT_FP32", 2)
