"""Matrix products. The operands are small integers, so every sum is exact."""

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")

torch_npu = pytest.importorskip("torch_npu")


def operand(*shape, dtype=torch.float16):
    return torch.randint(-3, 4, shape).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.int8])
def test_the_operator_gives_the_operands_dtype_or_int32(check, dtype):
    a, b = operand(20, 70, dtype=dtype), operand(70, 40, dtype=dtype)
    expected = (a.float() @ b.float()).to(torch.int32 if dtype == torch.int8 else dtype)
    check(lambda a, b: a @ b, a, b, expected=expected)


@pytest.mark.parametrize(
    ("a_batch", "b_batch"), [((), ()), ((3,), (1,)), ((2, 3), (2, 3)), ((2, 1), (1, 3))]
)
@pytest.mark.parametrize("transposed", [False, True])
def test_batches_broadcast(check, a_batch, b_batch, transposed):
    a, b = operand(*a_batch, 20, 40), operand(*b_batch, 40, 24)
    stored = [x.mT.contiguous() if transposed else x for x in (a, b)]
    check(
        lambda a, b: pypto.matmul(a, b, pypto.DT_FP32, a_trans=transposed, b_trans=transposed),
        *stored,
        expected=a.float() @ b.float(),
    )


def test_a_batch_of_four_axes_may_overhang(check):
    a, b = operand(3, 2, 20, 16), operand(3, 2, 16, 16)
    check(lambda a, b: a[1:5, :, 8:24] @ b[1:5], a, b, expected=a[1:, :, 8:] @ b[1:])


@pytest.mark.parametrize("batch", [(), (3,)])
def test_bias_relu_and_a_scale_for_each_column(check, batch):
    a, b = operand(*batch, 20, 64, dtype=torch.int8), operand(*batch, 64, 40, dtype=torch.int8)
    bias, scale = operand(*batch, 1, 40, dtype=torch.int32), 2.0 ** operand(*batch, 1, 40).float()

    def body(a, b, bias, scale):
        params = {"bias_tensor": bias, "scale_tensor": scale, "relu_type": pypto.ReLuType.RELU}
        return pypto.matmul(a, b, pypto.DT_FP16, extend_params=params)

    expected = ((a.float() @ b.float() + bias) * scale).relu().half()
    check(body, a, b, bias, torch_npu.npu_trans_quant_param(scale), expected=expected)


def test_ten_fraction_bits_of_a_scale_count_and_int8_saturates(check):
    a, b, params = operand(20, 64), operand(64, 40), {"scale": 2.5 + 2**-12}
    expected = (a.float() @ b.float() * 2.5).round().clamp(-128, 127).char()
    check(
        lambda a, b: pypto.matmul(a, b, pypto.DT_INT8, extend_params=params),
        a,
        b,
        expected=expected,
    )


def test_transposed_batchmatmul(check):
    a, b = operand(5, 3, 32), operand(3, 32, 24)
    expected = torch.einsum("mbk,bkn->mbn", a.float(), b.float())
    product = pypto.experimental.transposed_batchmatmul
    check(lambda a, b: product(a[0:8], b, pypto.DT_FP32), a, b, expected=expected)


@pypto.jit
def tiled(a: pypto.Tensor(), b: pypto.Tensor(), c: pypto.Tensor(), tile):
    pypto.set_cube_tile_shapes(*tile)
    c[:] = pypto.matmul(a, b, c.dtype)


@pytest.mark.parametrize(
    ("tile", "tasks"),
    [
        (([16, 64], [64, 128], [32, 64]), 2 * 2),
        (([1, 1], [64, 128, 256], [64, 64]), 32),
        (([512, 512], [256, 1024], [512, 512]), 1),
    ],
)
def test_l0_extents_cut_the_result_and_are_clamped_to_it(results, tile, tasks):
    a, b, c = operand(32, 256), operand(256, 64), torch.empty(32, 64)
    with pypto.options(pass_options={"cube_l1_reuse_setting": {-1: 1}}):
        tiled(a, torch_npu.npu_format_cast(b, 29), c, tile)
    assert torch.equal(c, a.float() @ b.float())
    assert results[0].metrics["tasks"] == tasks


def test_split_k():
    a, b, c = operand(16, 256), operand(256, 16), torch.empty(16, 16)
    tile = [16, 16], [64, 64], [16, 16], False, True
    tiled(a, b, c, tile)
    assert torch.equal(c, a.float() @ b.float())
    with pytest.raises(pypto.error.FeError, match="gives fp32 or int32"):
        tiled(a, b, c.half(), tile)


@pytest.mark.parametrize(
    ("tile", "message"),
    [
        (([16, 16], [24, 48], [16, 16]), "k = .* multiple of 16"),
        (([16, 24], [16, 16], [16, 16]), "m = .* multiple of its L0"),
        (([16, 16], [32, 64, 48], [16, 16]), "k = .* multiple of its L0"),
        (([16, 16], [16, 16], [0, 16]), "n = .* 1 or more"),
    ],
)
def test_tiles_that_pypto_refuses(tile, message):
    with pytest.raises(pypto.error.FeError, match=message):
        tiled(operand(16, 16), operand(16, 16), torch.empty(16, 16), tile)


def test_the_cube_stores_a_transposed_batch_whatever_the_vector_tile():
    @pypto.jit
    def project(a: pypto.Tensor(), b: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_cube_tile_shapes([32, 32], [16, 16], [128, 128])
        pypto.set_vec_tile_shapes(32, 128, 128)
        pypto.assemble(pypto.experimental.transposed_batchmatmul(a, b, pypto.DT_FP32), [1, 2, 0], y)

    a, b = torch.randint(5, (32, 16, 16)).half(), torch.randint(5, (16, 16, 128)).half()
    y, expected = torch.zeros(33, 18, 128), torch.zeros(33, 18, 128)
    project(a, b, y)
    expected[1:, 2:] = torch.einsum("mbk,bkn->mbn", a.float(), b.float())
    assert torch.equal(y, expected)
