"""Operations that are driven by indices."""

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")


def indices(high, *shape):
    return torch.randint(0, high, shape, dtype=torch.int32)


@pytest.mark.parametrize("dim", [0, 1])
def test_gathers(check, dim):
    x, index = torch.randn(9, 12), indices(9, 5, 7)
    check(lambda t, i: t.gather(dim, i), x, index, expected=x.gather(dim, index.long()))
    check(lambda t, i: t[dim:i], x, index, expected=x.gather(dim, index.long()))
    slices = x[index] if dim == 0 else x[:, index]
    check(lambda t, i: pypto.index_select(t, dim, i), x, index, expected=slices)


def test_indices_may_be_computed(check):
    scores, table = torch.randn(1, 40), torch.randn(40, 16)
    expected = table[scores.topk(5).indices]
    check(lambda s, t: pypto.index_select(t, 0, s.topk(5)[1]), scores, table, expected=expected)


def test_an_index_out_of_range_is_a_fault(compute):
    index = torch.tensor([[0, 4]], dtype=torch.int32)
    with pytest.raises(pypto.error.PyptoRtError) as raised:
        compute(lambda t, i: t.gather(1, i), torch.ones(1, 4), index, like=torch.empty(1, 2))
    assert raised.value.file == __file__


@pytest.mark.parametrize(
    ("mode", "first", "step"), [(1, 0, 2), (2, 1, 2), (3, 0, 4), (6, 3, 4), (7, 0, 1)]
)
def test_gathermask(check, mode, first, step):
    x = torch.randn(5, 32)
    check(lambda t: t.gathermask(mode), x, expected=x[:, first::step])


def test_one_hot(check):
    x = indices(6, 3, 5)
    check(lambda t: pypto.one_hot(t, 6), x, expected=torch.nn.functional.one_hot(x.long(), 6))


@pytest.mark.parametrize("reduce", [None, "add", "multiply"])
def test_scatter(check, reduce):
    x, index = torch.randn(5, 12), indices(12, 4, 9)
    expected = x.scatter(1, index.long(), 1.5, **({"reduce": reduce} if reduce else {}))
    check(lambda t, i: t.scatter(1, i, 1.5, reduce=reduce), x, index, expected=expected)
    check(lambda t, i: t.scatter_(1, i, 1.5, reduce=reduce), x, index, expected=expected)
    assert torch.equal(x, expected)


@pytest.mark.parametrize(
    ("cache_shape", "src_shape"), [((12, 8), (4, 8)), ((3, 4, 1, 8), (2, 2, 1, 8))]
)
@pytest.mark.parametrize("is_aliased", [True, False])
def test_scatter_update_writes_in_place_and_skips_negative_slots(
    cache_shape, src_shape, is_aliased
):
    @pypto.jit
    def write(
        cache: pypto.Tensor(), slots: pypto.Tensor(), src: pypto.Tensor(), cache_out: pypto.Tensor()
    ):
        pypto.set_vec_tile_shapes(*src.shape)
        cache_out[:] = pypto.scatter_update(cache, -2, slots, src)

    cache, src = torch.randn(cache_shape), torch.randn(src_shape)
    expected = cache.clone()
    expected.view(12, 8)[[9, 0, 5]] = src.view(4, 8)[[0, 2, 3]]
    out = cache if is_aliased else torch.zeros_like(cache)
    write(cache, torch.tensor([[9, -1], [0, 5]]), src, out)
    assert torch.equal(cache, expected) and torch.equal(out, expected)


@pytest.mark.parametrize(
    ("src_shape", "tile", "tasks"),
    [((16, 64), (2, 64), 8), ((4, 4, 1, 64), (1, 2, 1, 64), 8), ((4, 4, 1, 64), (2, 32, 1, 64), 2)],
)
def test_the_tile_of_scatter_update_cuts_its_source(results, src_shape, tile, tasks):
    @pypto.jit(pass_options={"vec_nbuffer_setting": {-1: 1}})
    def write(cache: pypto.Tensor(), slots: pypto.Tensor(), src: pypto.Tensor()):
        pypto.set_vec_tile_shapes(*tile)
        pypto.scatter_update(cache, -2, slots, src)

    write(torch.zeros(src_shape), torch.randperm(16).view(4, 4), torch.ones(src_shape))
    assert results[0].metrics["tasks"] == tasks


def test_scatter_update_of_a_view_changes_a_copy_by_the_valid_slots(check):
    cache, src, slots = torch.randn(8, 8), torch.randn(3, 8), torch.tensor([[2, 0, 1]])
    before, expected = cache.clone(), cache[4:].clone()
    expected[[2, 0]] = src[:2]

    def body(c, i, s):
        return pypto.scatter_update(c[4:8, :], -2, i.view([1, 3], [0, 0], valid_shape=[1, 2]), s)

    check(body, cache, slots, src, expected=expected)
    assert torch.equal(cache, before)


@pytest.mark.parametrize("accumulate", [False, True])
def test_index_put(check, accumulate):
    x, values = torch.randn(4, 5, 8), torch.randn(3, 8)
    rows, columns = torch.tensor([3, 0, 3]), torch.tensor([1, 4, 2])

    def body(t, i, j, v):
        assert pypto.index_put_(t, (i, j), v, accumulate) is None
        return t

    check(body, x, rows, columns, values, expected=x.index_put((rows, columns), values, accumulate))


@pytest.mark.parametrize(
    ("name", "is_in_place"),
    [("index_add_", True), ("index_add", True), ("index_add__ub", True), ("index_add_ub", False)],
)
def test_index_add(check, name, is_in_place):
    x, source, index = indices(99, 4, 6, 8), indices(99, 4, 3, 8), torch.tensor([5, 0, 5]).int()
    before, expected = x.clone(), x.index_add(1, index, source, alpha=2)
    check(
        lambda t, i, s: getattr(pypto, name)(t, 1, i, s, alpha=2),
        x,
        index,
        source,
        expected=expected,
    )
    assert torch.equal(x, expected if is_in_place else before)


def test_paged_gathers(check):
    cache, query = torch.randint(-4, 4, (64, 48)).half(), torch.randint(-4, 4, (16, 32)).half()
    tokens, table = indices(24, 1, 20), torch.tensor([[6, 0, 3]], dtype=torch.int32)
    rows = cache[table[0, tokens[0] // 8] * 8 + tokens[0] % 8]

    def in_ub(c, t, b):
        return pypto.experimental.gather_in_ub(c.view([8, 16], [0, 32]), t, b, 8, -2)

    def in_l1(c, t, b, q):
        keys = pypto.experimental.gather_in_l1(c, t, b, 8, 32, is_b_matrix=True, is_trans=True)
        return pypto.matmul(q, keys, pypto.DT_FP32, b_trans=True)

    check(in_ub, cache, tokens, table, expected=rows[:, 32:])
    check(in_l1, cache, tokens, table, query, expected=query.float() @ rows[:, :32].float().T)
