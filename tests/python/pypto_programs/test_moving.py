"""Making and moving tensors, indexing them, and what is valid in each result."""

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")

F = torch.nn.functional


def numbered(*shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32).reshape(shape)


def test_made_on_the_core(check):
    check(lambda: pypto.full([3, 9], 7, pypto.DT_INT16), expected=torch.full((3, 9), 7).short())
    check(lambda: pypto.ones(3, 9), expected=torch.ones(3, 9))
    check(lambda: pypto.ones([2], dtype=pypto.DT_BOOL), expected=torch.ones(2).bool())
    check(lambda: pypto.zeros([3, 9]) + 2, expected=torch.full((3, 9), 2.0))
    check(lambda: pypto.arange(9), expected=torch.arange(9).int())
    check(lambda: pypto.arange(9, 0, -2), expected=torch.arange(9, 0, -2).int())
    check(lambda: pypto.arange(1, 2.1, 0.25), expected=torch.arange(1, 2.1, 0.25))


@pytest.mark.parametrize(
    ("ours", "golden"),
    [
        (lambda t: t.view([1, 2, 4], [1, 2, 3]), lambda x: x[1:2, 2:4, 3:7]),
        (lambda t: t.reshape([-1, 4]), lambda x: x.reshape(-1, 4)),
        (lambda t: t.unsqueeze(-1), lambda x: x.unsqueeze(-1)),
        (lambda t: t.clone(), torch.clone),
        (lambda t: t.transpose(0, 2), lambda x: x.transpose(0, 2)),
        (lambda t: t.permute([1, 2, 0]), lambda x: x.permute(1, 2, 0)),
        (lambda t: pypto.concat([t, t * 2]), lambda x: torch.cat([x, x * 2])),
        (lambda t: pypto.concat([t, t[..., :3]], -1), lambda x: torch.cat([x, x[..., :3]], -1)),
        (lambda t: t[:, :1].expand_clone([3, 4, 8]), lambda x: x[:, :1].expand(3, 4, 8)),
        (lambda t: t.pad((0, 3, 0, 1), value=9), lambda x: F.pad(x, (0, 3, 0, 1), value=9)),
        (lambda t: t.triu(1), lambda x: x.triu(1)),
        (lambda t: (t + 0).tril_(-1), lambda x: x.tril(-1)),
        (lambda t: (t + 0).fill_(3), lambda x: torch.full_like(x, 3)),
        (lambda t: pypto.view(t, dtype=pypto.DT_INT16), lambda x: x.view(torch.int16)),
        (pypto.pack, lambda x: x.flatten().view(torch.uint8)),
        (lambda t: pypto.unpack(pypto.pack(t), pypto.DT_FP32), torch.flatten),
    ],
)
def test_rearranging(check, ours, golden):
    x = numbered(3, 5, 8)
    check(ours, x, expected=golden(x))


KEYS = [
    (1,),
    (-1, slice(1, 3)),
    (..., 2),
    (slice(1, 2), ..., slice(-3, -1)),
    (0, slice(None), 7),
    (slice(1, None), 4, slice(2, None)),
]


@pytest.mark.parametrize("key", KEYS)
def test_indexing_reads_and_writes_as_in_pytorch(check, key):
    x = numbered(3, 5, 8)
    check(lambda t: t[key], x, expected=x[key])

    def doubled_there(t):
        result = t + 0
        result[key] = t[key] * 2
        return result

    expected = x.clone()
    expected[key] *= 2
    check(doubled_there, x, expected=expected)


def test_a_store_ignores_the_stop_of_a_slice(check):
    def body(t):
        result = pypto.zeros(4, 8)
        result[1:2, :] = t
        return result

    check(body, numbered(2, 8), expected=F.pad(numbered(2, 8), (0, 0, 1, 1)))


def test_elements_are_read_and_written_as_scalars(check):
    def body(t):
        result = t + 0
        result[0, 1] = t[1, -1] / 2
        result[1, 0] = (t * 3)[0, 0]
        return result

    check(
        body, torch.tensor([[1, 2], [3, -7]]).int(), expected=torch.tensor([[1, -3], [3, -7]]).int()
    )


@pytest.mark.parametrize(
    ("body", "shape", "valid"),
    [
        (lambda t: t[4:8, :], [4, 8], [2, 8]),
        (lambda t: t.view([4, 8], [8, 0]), [4, 8], [0, 8]),
        (lambda t: t.view([4, 4], [0, 0], valid_shape=[9, -1]), [4, 4], [4, 0]),
        (lambda t: t[4:8, :].reshape([32]), [32], [32]),
        (lambda t: t[4:8, :].reshape([2, -1]), [2, 16], [2, 16]),
        (lambda t: t[4:8, :].reshape([32], valid_shape=[16]), [32], [16]),
        (lambda t: t[4:8, 0], [4], [4]),
        (lambda t: t[4:8, :].unsqueeze(0), [1, 4, 8], [1, 2, 8]),
        (lambda t: t[4:8, :].clone().exp(), [4, 8], [2, 8]),
        (lambda t: t[4:8, :].sum(-1), [4], [2]),
        (lambda t: t[4:8, :].fillpad(), [4, 8], [4, 8]),
        (lambda t: pypto.concat([t[4:8, :], t]), [10, 8], [10, 8]),
        (lambda t: t[4:8, :].matmul(t, pypto.DT_FP32, b_trans=True), [4, 6], [2, 6]),
        (lambda t: t[:, 6:14].topk(4)[1], [6, 4], [6, 4]),
        (lambda t: pypto.full([4], 0, pypto.DT_FP32, valid_shape=[3]), [4], [3]),
    ],
)
def test_valid_shapes(body, shape, valid):
    x = pypto.tensor([6, 8], pypto.DT_FP32)
    with pypto.function("shapes", x):
        pypto.set_vec_tile_shapes(8, 8)
        result = body(x)
    assert (result.shape, result.valid_shape) == (shape, valid)


def test_padding_may_be_computed_on_and_then_cut_away(check):
    x = numbered(6, 8)

    def body(t):
        joined = pypto.concat([t[4:8, :] + 1, t[0:2, :]]).reshape([48]) * 2
        return pypto.concat([joined[0:16], joined[32:48]])

    check(body, x, expected=torch.cat([x[4:] + 1, x[:2]]).flatten() * 2)
    check(lambda t: t[4:8, :].fillpad(value=5), x, expected=F.pad(x[4:], (0, 0, 0, 2), value=5))


def test_a_reshape_that_keeps_the_count_of_valid_elements_packs_them(check):
    def body(t):
        return t.view([3, 8, 4], [0, 0, 0]).reshape([24, 4], valid_shape=[6, 4]) + 1

    check(body, numbered(3, 2, 4), expected=numbered(6, 4) + 1)


def test_padding_that_reaches_an_output_is_a_fault(compute):
    with pytest.raises(pypto.error.PyptoRtError, match="undefined") as raised:
        compute(lambda t: (t[4:8, :] + 1).reshape([32]), numbered(6, 8), like=torch.empty(32))
    assert raised.value.status == 1


def test_assemble_takes_a_list_and_keeps_program_order(check):
    def body(t):
        result = pypto.tensor([3, 8], pypto.DT_FP32)
        pypto.assemble([(t, [0, 0]), (t * 2, [1, 0])], result)
        pypto.atomic_add(t, [0, 0], result)
        return result

    x = numbered(2, 8)
    check(body, x, expected=torch.stack([2 * x[0], 2 * x[0] + x[1], 2 * x[1]]))


def test_a_moved_value_is_a_snapshot_that_every_name_sees(check):
    def body(t):
        memory, variable = pypto.tensor([2, 8]), pypto.tensor()
        other_name = variable
        memory[0:, 0:] = t
        variable[:] = memory
        memory[0:, 0:] = t * 10
        return other_name + memory

    check(body, numbered(2, 8), expected=numbered(2, 8) * 11)


def test_writing_to_a_view_leaves_its_source_alone(check):
    def body(t):
        moved, assembled = t[0:1, :], t[1:2, :]
        moved[:] = moved + 100
        assembled[0:, 4:] = pypto.zeros(1, 4)
        return pypto.concat([moved, assembled, t])

    x = numbered(2, 8)
    check(body, x, expected=torch.cat([x[:1] + 100, F.pad(x[1:, :4], (0, 4)), numbered(2, 8)]))
    assert torch.equal(x, numbered(2, 8))


@pytest.mark.parametrize("original", [lambda t: t, lambda t: t + 0])
def test_an_inplace_reshape_is_another_name_for_the_same_memory(check, original):
    def body(t):
        matrix = original(t)
        flat = pypto.reshape(matrix, [16], inplace=True)
        flat[8:] = pypto.ones(4)
        matrix[0:, 0:] = pypto.zeros(1, 4)
        return pypto.concat([matrix.reshape([16]), flat])

    expected = torch.tensor([0.0, 0, 0, 0, 4, 5, 6, 7, 1, 1, 1, 1, 12, 13, 14, 15])
    check(body, numbered(2, 8), expected=expected.repeat(2))
