"""Launches on one device: buffers, L2, compiled programs and the store."""

import concurrent.futures
import json
import multiprocessing

import numpy as np
import pytest
from graphs import query, scale

import cubesim

SHAPE = (64, 256)
BYTES = 64 * 256 * 4


def noise(shape=SHAPE, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def zeros(shape=SHAPE):
    return np.zeros(shape, np.float32)


def bytes_from_hbm(x, y):
    return scale(x, y).launch().metrics["hbm_read_bytes"]


def test_results_are_written_in_place_and_the_rest_is_kept():
    x, y = noise((4, 8)), np.full((6, 8), 7, np.float32)
    result = scale(x, y).launch()
    assert result.outputs.keys() == {"y"}
    assert result.outputs["y"] is y
    assert (y[:4] == 2 * noise((4, 8))).all()
    assert (y[4:] == 7).all()
    assert (x == noise((4, 8))).all()


def test_a_trace_made_with_no_data_takes_raw_bytes_later():
    graph = scale(SHAPE, SHAPE)
    with pytest.raises(cubesim.InvalidError, match="no data for y"):
        graph.launch({"x": noise()})
    for seed in (1, 2):
        y = bytearray(BYTES)
        graph.launch({"x": noise(seed=seed).tobytes(), "y": y})
        assert y == (2 * noise(seed=seed)).tobytes()


def scatter_graph():
    with cubesim.Graph("scatter") as graph:
        cache, rows = (
            graph.argument("cache", "fp32", (8, 8)),
            graph.argument("rows", "fp32", (2, 8)),
        )
        slots = graph.argument("slots", "int32", (2,))
        graph.call("scatter", cache, slots, rows, skip_negative=True)
    return graph


def test_slots_that_come_later_shape_each_launch():
    graph, rows = scatter_graph(), noise((2, 8))
    for slots in ([5, 1], [0, 7]):
        cache, expected = zeros((8, 8)), zeros((8, 8))
        graph.launch({"cache": cache, "rows": rows, "slots": np.array(slots, np.int32)})
        expected[slots] = rows
        assert (cache == expected).all()


def test_a_trace_holds_only_for_the_elements_that_it_read():
    with cubesim.Graph("steered") as graph:
        count = graph.call("at", graph.argument("n", "int32", (1,), data=np.int32([3])), (0,))
        y = graph.argument("y", "fp32", (8,), data=zeros((8,)))
        graph.call("assemble", graph.call("full", (count,), 1, "fp32"), (0,), y)
    assert graph.launch().outputs["y"].sum() == 3
    with pytest.raises(cubesim.InvalidError, match="gives 4, but gave 3"):
        graph.launch({"n": np.int32([4])})


@pytest.mark.parametrize(
    ("buffers", "words"),
    [
        (lambda x: {"y": x}, "shares memory with 'x'"),
        (lambda x: {"y": bytes(BYTES)}, "read-only"),
        (lambda x: {"y": zeros((256, 64)).T}, "not contiguous"),
        (lambda x: {"y": zeros((4, 4))}, f"takes {BYTES} bytes, but 64"),
        (lambda x: {"y": [0.0]}, "not a list"),
        (lambda x: {"z": zeros()}, "no input 'z'"),
    ],
)
def test_a_wrong_buffer_is_refused_and_nothing_changes(buffers, words):
    x, y = noise(), zeros()
    with pytest.raises(cubesim.InvalidError, match=words):
        scale(x, y).launch(buffers(x))
    assert (x == noise()).all()
    assert not y.any()


def test_shared_storage_keeps_its_lines_in_l2(device):
    x, y, z = noise(), zeros(), zeros()
    assert bytes_from_hbm(x, y) == BYTES
    assert bytes_from_hbm(x, y) == 0
    assert bytes_from_hbm(y, z) == 0
    assert bytes_from_hbm(x[32:], z) == 0
    assert bytes_from_hbm(x.copy(), z) == BYTES
    assert query(device, "SELECT l2 FROM runs LIMIT 2") == [("cold",), ("inherited",)]


def test_slices_lie_where_they_do_in_their_storage():
    x, y = noise(), zeros()
    assert bytes_from_hbm(x[:16], y) == BYTES // 4
    assert bytes_from_hbm(x, y) == BYTES - BYTES // 4


def test_what_the_host_refilled_does_not_hit():
    x, y = noise(), zeros()
    bytes_from_hbm(x, y)
    x[:] = noise(seed=1)
    assert bytes_from_hbm(x[:32], y) == BYTES // 2
    y += 1
    assert bytes_from_hbm(y, x) == BYTES


def test_a_new_array_at_an_old_address_does_not_hit():
    memory, y = bytearray(noise().tobytes()), zeros()
    for _ in range(3):
        assert bytes_from_hbm(np.ndarray(SHAPE, np.float32, memory), y) == BYTES


def test_torch_storage_is_followed_through_views_changes_and_its_end():
    torch = pytest.importorskip("torch")
    memory, y = bytearray(noise().tobytes()), torch.zeros(SHAPE)
    for _ in range(2):
        x = torch.frombuffer(memory, dtype=torch.float32).view(SHAPE)
        assert bytes_from_hbm(x, y) == BYTES
        assert bytes_from_hbm(x.view(-1, 256)[32:], y) == 0
        x.copy_(x.clone())
        assert bytes_from_hbm(x, y) == BYTES
        assert torch.equal(y, 2 * x)
        del x


def test_a_padded_layout_keeps_its_lines_too():
    a, b, c = noise((5, 20)).astype("f2"), noise((20, 7)).astype("f2"), zeros((5, 7))
    with cubesim.Graph("padded") as graph:
        left = graph.argument("a", "fp16", a.shape, data=a)
        right = graph.argument("b", "fp16", b.shape, data=b, layout="nz")
        product = graph.call("matmul", left, right, "fp32")
        graph.call("assemble", product, (0, 0), graph.argument("c", "fp32", c.shape, data=c))
    reads = [graph.launch().metrics["hbm_read_bytes"] for _ in range(2)]
    assert reads[0] > reads[1] == 0
    np.testing.assert_allclose(c, a.astype("f4") @ b.astype("f4"), rtol=1e-5)


def test_with_the_l2_setting_launches_share_nothing(tmp_path):
    x, y = noise(), zeros()
    with cubesim.use_device(cubesim.Device(settings={"l2": "cold"}, db=tmp_path / "cold.db")):
        assert [bytes_from_hbm(x, y) for _ in range(2)] == [BYTES, BYTES]


def test_an_equal_trace_shares_its_program_and_its_stored_text(device):
    for factor in (2.0, 2.0, 2.0, 3.0):
        y = zeros()
        scale(noise(), y, factor).launch()
        assert (y == np.float32(factor) * noise()).all()
    assert query(device, "SELECT has_tasks FROM runs") == [(1,), (1,), (0,), (1,)]
    assert query(device, "SELECT count(DISTINCT hash) FROM run_sources WHERE position = 0") == [
        (2,)
    ]


def test_settings_apply_to_the_kernels_that_they_fit(tmp_path):
    settings = {"vec_tile.wide": (4, 256), "cache.x": "bypass", "cache.w": "bypass"}
    device = cubesim.Device(settings=settings, db=tmp_path / "fit.db")
    for label in ("wide", "other"):
        graph = scale(noise(), zeros(), label=label, device=device)
        graph.set_default("cache.x", "default")
        graph.set_default("sched", "static")
        graph.launch()
    (wide,), (other,) = query(device, "SELECT vec_tile FROM labels WHERE label <> ''")
    assert wide == "4x256" != other
    assert query(device, "SELECT cache FROM tensors WHERE tensor = 'x'") == [("bypass",)] * 2
    assert query(device, "SELECT sched FROM runs") == [("static",)] * 2


def test_launches_may_set_up_the_runtime_in_their_own_ways():
    x, y = noise(), zeros()
    bytes_from_hbm(x, y)
    graph = scale(x, y)
    graph.set_default("runtime.max_threads", 1)
    assert graph.launch().metrics["hbm_read_bytes"] == 0


@pytest.mark.parametrize("settings", [{"m": 3}, {"vec_tile": "wide"}, {"chip": "910Z"}])
def test_a_wrong_setting_is_refused_by_the_device(settings):
    with pytest.raises(cubesim.InvalidError):
        cubesim.Device(settings=settings)


def test_timing_only_gives_the_cycles_and_writes_nothing(tmp_path):
    y = zeros()
    timed = scale(
        noise(), y, device=cubesim.Device(db=tmp_path / "t.db", timing_only=True)
    ).launch()
    assert not y.any()
    assert timed.metrics["cycles"] == scale(noise(), y).launch().metrics["cycles"]


def test_probes_are_stacked():
    x = noise((8, 16))

    def build(graph):
        tensor = graph.argument("x", "fp32", x.shape)
        for first in graph.loop(0, 8, 4):
            band = graph.call("+", graph.call("view", tensor, (4, 16), (first, 0)), 1)
            graph.call("probe", "band", band)
            graph.call("assemble", graph.call("neg", band), (first, 0), tensor)

    probes = cubesim.launch("probed", build, {"x": x}).probes
    assert (probes["band"] == (noise((8, 16)) + 1).reshape(2, 4, 16)).all()


def test_a_launch_works_as_a_stored_run_and_quotes_its_lines(command, tmp_path):
    graph = scale(noise((512, 1024)), zeros((512, 1024)))
    graph.set_default("sched", "static")
    cold, warm = (graph.launch(timeline=True) for _ in range(2))
    assert warm.metrics["cycles"] < cold.metrics["cycles"]
    again = command("run", f"run:{warm.run_id}", "--json", "--check")
    assert json.loads(again.stdout)["cycles"] == cold.metrics["cycles"]
    assert "alone it starts cold" in again.stderr
    rows = cubesim.sweep(f"run:{warm.run_id}", db=warm.db, sched=["static"])
    assert rows[0]["cycles"] == cold.metrics["cycles"]
    assert "graphs.py" in cold.html
    assert "source, factor), (0, 0), target)" in cold.html
    cold.write_timeline(tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]


def gather_graph(scores, table, picked):
    with cubesim.Graph("gather") as graph:
        _, best = graph.call("topk", graph.argument("scores", "fp32", (1, 512), data=scores), 32)
        rows = graph.argument("table", "fp32", table.shape, data=table)
        chosen = graph.call("index_select", rows, 0, graph.call("reshape", best, (32,)))
        target = graph.argument("picked", "fp32", picked.shape, data=picked)
        graph.call("assemble", chosen, (0, 0), target)
    return graph


def test_what_feeds_indices_is_stored_once_and_nothing_else(device):
    # Neighbouring rows share lines, so other indices would read more from HBM.
    scores, table = np.arange(512, dtype=np.float32), noise((512, 8))
    first, second = (gather_graph(scores, table, zeros((32, 8))).launch() for _ in range(2))
    assert (second.outputs["picked"] == table[:-33:-1]).all()
    held = "SELECT run_id, tensor, length(contents) FROM inputs WHERE contents IS NOT NULL"
    assert query(device, held) == [(1, "scores", 2048)]
    again = cubesim.run(f"run:{second.run_id}", db=device.db, timing_only=True)
    shuffled = cubesim.run("run:1", {"scores": noise((512,))}, db=device.db, timing_only=True)
    reads = [run.metrics["hbm_read_bytes"] for run in (first, again, shuffled)]
    assert reads[0] == reads[1] < reads[2]


def test_an_index_out_of_range_is_a_fault_that_changes_nothing():
    y = zeros((2, 8))
    with cubesim.Graph("stray") as graph:
        index = graph.call("+", graph.argument("index", "int32", (2,), data=np.int32([0, 3])), 1)
        chosen = graph.call("index_select", graph.argument("x", "fp32", (4, 8)), 0, index)
        graph.call("assemble", chosen, (0, 0), graph.argument("y", "fp32", (2, 8), data=y))
    with pytest.raises(cubesim.FaultError) as raised:
        graph.launch({"x": noise((4, 8))})
    assert raised.value.file == __file__
    assert not y.any()


def test_a_computed_element_steers_the_trace_and_its_stored_run(device):
    y = zeros((16,))
    with cubesim.Graph("counted") as graph:
        counts = graph.argument("counts", "int32", (1, 4), data=np.int32([1, 2, 3, 4]))
        total = graph.call("at", graph.call("sum", counts, 1), (0, 0))
        ones = graph.call("full", (total,), 1, "fp32")
        graph.call("assemble", ones, (0,), graph.argument("y", "fp32", (16,), data=y))
    result = graph.launch()
    assert total == y.sum() == 10
    assert cubesim.run("run:1", db=device.db).metrics["cycles"] == result.metrics["cycles"]


def test_a_computed_element_is_never_made_up():
    graph = cubesim.Graph("counted")
    total = graph.call("sum", graph.argument("counts", "int32", (1, 4)), 1)
    with pytest.raises(cubesim.InvalidError, match=r"'counts' .* no contents yet"):
        graph.call("at", total, (0, 0))


def doubles_right(seed):
    y = zeros()
    scale(noise(seed=seed), y).launch()
    return bool((y == 2 * noise(seed=seed)).all())


def test_threads_take_turns_on_a_device_and_on_a_graph(device):
    graph = scale(noise(), SHAPE)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        assert all(pool.map(doubles_right, range(6)))
        results = list(pool.map(graph.launch, [{"y": zeros()} for _ in range(6)]))
    assert all((result.outputs["y"] == 2 * noise()).all() for result in results)
    assert sorted(result.run_id for result in results) == list(range(7, 13))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_processes_launch_into_the_same_store(device):
    assert doubles_right(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert all(pool.map(doubles_right, range(4)))
    assert doubles_right(5)
    assert query(device, "SELECT count(*) FROM runs") == [(6,)]
