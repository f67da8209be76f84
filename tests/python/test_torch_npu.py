"""The stand-ins for the host's side of a device."""

import struct

import pytest

import cubesim

torch = pytest.importorskip("torch")
torch_npu = pytest.importorskip("torch_npu")


@pytest.mark.parametrize("device", ["npu", "npu:0", 0, torch.device("npu", 0)])
def test_every_spelling_of_the_device_gives_a_device_tensor(device):
    made = [
        torch.ones(2, device=device),
        torch.ones(2).to(device),
        torch.ones(2).to(device=device, dtype=torch.float16),
        torch.tensor([1, 1], device=device),
        torch.ones_like(torch.ones(2), device=device),
        torch.nn.Linear(1, 2).to(device).bias,
    ]
    assert [str(x.device) for x in made] == ["npu:0"] * len(made)
    assert torch.device(device).type == "npu"


def test_results_and_views_stay_where_their_operands_are():
    x, host = torch.arange(6.0).npu(), torch.zeros(6)
    for result in (x + 1, x[2:], torch.cat([x, x]), x.half(), x.new_zeros(1), *x.sort()):
        assert result.is_npu
    assert torch.nn.Linear(6, 1).npu()(x).is_npu
    assert not host.copy_(x).is_npu
    assert not torch.zeros_like(x, device="cpu").is_npu
    assert x.npu() is x


def test_crossing_copies():
    host = torch.zeros(3)
    for crossed in (host.npu(), host.to("npu"), torch.as_tensor(host.numpy(), device="npu")):
        for back in (crossed.cpu(), crossed.to("cpu"), crossed.to(host)):
            crossed += 1
            assert back.device.type == "cpu"
            assert back.tolist() != crossed.tolist()
    assert host.tolist() == [0, 0, 0]
    assert not host.is_npu


def test_a_format_cast_is_a_tagged_copy():
    x = torch.arange(6).reshape(2, 3).npu()
    nz = torch_npu.npu_format_cast(x.t(), torch_npu.Format.FRACTAL_NZ)
    assert [torch_npu.get_npu_format(t) for t in (x, nz, nz.npu(), nz[1:], nz + 1)] == [
        2,
        29,
        29,
        29,
        2,
    ]
    assert nz.is_contiguous()
    assert nz.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_topk_on_the_device_is_sorted_and_prefers_the_lower_index():
    x = torch.tensor([1.0, 5, 3, 5, 1, 5]).npu()
    assert torch.topk(x, 4, sorted=False).indices.tolist() == [1, 3, 5, 2]
    assert x.topk(k=2, largest=False).indices.tolist() == [0, 4]


def test_widened_products_keep_their_dtype_and_every_bit():
    a = torch.full((1, 2047), 127, dtype=torch.int32)
    assert (a @ a.t()).tolist() == [[2047 * 127 * 127]]
    big = torch.tensor([[2**30 + 1]], dtype=torch.int32)
    assert torch.mm(big, big).item() == 1 - 2**31  # the low bits of 2**60 + 2**31 + 1
    ones = torch.ones(1, 300, dtype=torch.bfloat16)
    product = torch.matmul(ones, ones.t())
    assert (product.dtype, product.item()) == (torch.bfloat16, 300)
    assert torch.rand(2, dtype=torch.int32, device="npu").dtype == torch.int32


def test_an_operator_registered_for_the_npu_runs_and_sees_device_tensors():
    library = torch.library.Library("cubesim_test", "FRAGMENT")
    library.define("twice(Tensor x) -> Tensor")

    @torch.library.impl(library, "twice", "NPU")
    def twice(x):
        assert x.device.type == "npu"
        return x + torch.empty(x.shape, device=f"{x.device}").copy_(x)

    import torchair

    config = torchair.CompilerConfig()
    config.debug.graph_dump.type = "py"
    model = torch.compile(torch.ops.cubesim_test.twice, backend=torchair.get_npu_backend())
    assert model(torch.ones(2).npu()).tolist() == [2, 2]


def test_a_captured_graph_launches_once_for_each_replay():
    launches = []
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        assert torch.npu.is_current_stream_capturing()
        torch.npu.run_launch(lambda: launches.append(1) or 0.0)
    for replays in (1, 2, 3):
        graph.replay()
        assert len(launches) == replays


def test_seeds_and_gradients_work_as_before():
    torch.manual_seed(1)
    first = torch.randn(2, device="npu", requires_grad=True)
    torch.manual_seed(1)
    torch.testing.assert_close(first, torch.randn(2, device="npu"), rtol=0, atol=0)
    (3 * first).sum().backward()
    assert first.grad.tolist() == [3, 3]


def test_the_operators_follow_their_definitions():
    quantised, scale = torch_npu.npu_dynamic_quant(torch.tensor([[-254.0, 5, 7], [0, 0, 0]]))
    assert (quantised.tolist(), scale.tolist()) == ([[-127, 2, 4], [0, 0, 0]], [2, 0])

    x, scales, zeros = torch.tensor([[8.0, 400]]), torch.tensor([2.0, 2]), torch.tensor([1.0, 0])
    assert torch_npu.npu_quantize(x, scales, zeros, torch.qint8, -1, False).tolist() == [[17, 127]]
    assert torch_npu.npu_quantize(x, scales, None, torch.qint8, -1, True).tolist() == [[4, 127]]

    a, b = torch.tensor([[1, 2]]).char(), torch.tensor([[3], [4]]).char()
    half = torch.tensor([0.5])
    for scale in (half, torch_npu.npu_trans_quant_param(half)):
        product = torch_npu.npu_quant_matmul(
            a, b, scale, pertoken_scale=half, bias=torch.tensor([1]), output_dtype=torch.float16
        )
        assert product.tolist() == [[3]]

    packed = torch_npu.npu_trans_quant_param(torch.tensor([-1 - 2.0**-10 - 2.0**-11])).item()
    assert struct.unpack("<fI", struct.pack("<Q", packed)) == (-1 - 2.0**-10, 1 << 14)
    assert torch_npu.npu_swiglu(torch.tensor([0.0, 100, 7, 2])).tolist() == [0, 200]


def test_a_product_on_the_device_is_summed_in_the_cubes_order():
    # In ascending order, each 1 is lost beside 2^24 until that is taken away again.
    terms = torch.tensor([2.0**24] + [1.0] * 1000 + [-(2.0**24), 3]).bfloat16()
    a, b = terms.expand(2, 4, -1).npu(), torch.ones(len(terms), 5).bfloat16().npu()
    assert torch.equal((a @ b).cpu(), torch.full((2, 4, 5), 3).bfloat16())


def test_the_device_may_be_the_default_and_have_a_generator():
    generator = torch.Generator(device="npu").manual_seed(1)
    assert isinstance(generator, torch.Generator)
    torch.set_default_device("npu")
    try:
        drawn = torch.rand(3, generator=generator)
    finally:
        torch.set_default_device(None)
    assert drawn.is_npu
    assert torch.zeros(3).type_as(drawn).is_npu
    assert torch.equal(drawn.cpu(), torch.rand(3, generator=torch.Generator().manual_seed(1)))


def test_a_custom_operator_and_a_backward_function_see_the_device():
    @torch.library.custom_op("tests::twos", mutates_args=(), device_types="npu")
    def twos(x: torch.Tensor) -> torch.Tensor:
        return torch.full(x.shape, 2.0, device="npu")

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x * twos(x)

        @staticmethod
        def backward(context, gradient):
            return gradient * torch.full([3], 2.0, device="npu")

    x = torch.ones(3, device="npu", requires_grad=True)
    total = Double.apply(x).sum()
    total.backward()
    assert (total.item(), x.grad.tolist()) == (6, [2, 2, 2])


def test_norms_and_rotations_follow_their_definitions():
    x, gamma = torch.randn(3, 4), torch.randn(4)
    normalised, _, total = torch_npu.npu_add_rms_norm(x, x, gamma, 1e-5)
    torch.testing.assert_close(normalised, torch.nn.functional.rms_norm(2 * x, [4], gamma, 1e-5))
    assert torch.equal(total, 2 * x)

    quarter_turn = torch.tensor([1.0, 2, 3, 4]), torch.zeros(4), torch.ones(4)
    assert torch_npu.npu_rotary_mul(*quarter_turn).tolist() == [-3, -4, 1, 2]
    assert torch_npu.npu_rotary_mul(*quarter_turn, "interleave").tolist() == [-2, 1, -4, 3]


def test_a_saved_tensor_comes_back_to_its_device_or_to_the_one_named(tmp_path):
    torch.save([torch.ones(2), torch.ones(2).npu()], tmp_path / "pair.pt")
    for location, on_device in ((None, [False, True]), ("npu", [True] * 2), ("cpu", [False] * 2)):
        pair = torch.load(tmp_path / "pair.pt", map_location=location)
        assert [x.is_npu for x in pair] == on_device
        assert [x.tolist() for x in pair] == [[1, 1]] * 2


def test_the_devices_properties_are_the_chips():
    with cubesim.use_device(cubesim.Device("910B3")):
        found = torch.npu.get_device_properties(0)
    assert found == ("Ascend910B3", 64 << 30, 20, 40, 192 << 20)


def test_activations_and_gating_follow_their_definitions():
    x = torch.tensor([-1.0, 0, 2])
    assert torch_npu.npu_silu(x).tolist() == pytest.approx([-0.26894, 0, 1.76159], abs=1e-5)
    assert torch.ops.npu.npu_gelu(x).tolist() == pytest.approx([-0.15866, 0, 1.95450], abs=1e-5)
    assert torch_npu.npu_fast_gelu(x).tolist() == pytest.approx([-0.15420, 0, 1.93566], abs=1e-5)
    assert torch_npu.npu_gemma_rms_norm(torch.ones(3), x, 0)[0].tolist() == [0, 1, 3]
    turned = torch_npu.npu_interleave_rope(torch.arange(1.0, 5), torch.zeros(4), torch.ones(4))
    assert turned.tolist() == [-2, -4, 1, 3]

    logits, finished = torch.tensor([[1.0, 5, 2], [2, 3, 3]]).log(), torch.tensor([False, True])
    shares, experts, places = torch_npu.npu_moe_gating_top_k_softmax(logits, finished, 2)
    torch.testing.assert_close(shares * 8, torch.tensor([[5.0, 2], [3, 3]]))
    assert (experts.tolist(), places.tolist()) == ([[1, 2], [3, 3]], [[0, 2], [1, 3]])


@pytest.mark.parametrize("host_key", ["CPU", "CompositeExplicitAutograd"])
@pytest.mark.parametrize("device_first", [False, True])
def test_an_operator_with_two_kernels_runs_that_of_its_operands(host_key, device_first):
    kernels = [(lambda x: x + 1, host_key), (lambda x: x + 2, "PrivateUse1")]
    with torch.library._scoped_library("twins", "DEF") as library:
        library.define("step(Tensor x) -> Tensor")
        for kernel, key in reversed(kernels) if device_first else kernels:
            library.impl("step", kernel, key)
        assert torch.ops.twins.step(torch.zeros(1)).item() == 1
        assert torch.ops.twins.step(torch.zeros(1).npu()).item() == 2


@pytest.mark.parametrize("key", ["CompositeImplicitAutograd", "AutogradPrivateUse1"])
def test_a_kernel_of_any_key_may_name_the_device(key):
    with torch.library._scoped_library("keys", "DEF") as library:
        library.define("step(Tensor x) -> Tensor")
        library.impl("step", lambda x: x + torch.ones(1, device="npu"), key)
        assert torch.ops.keys.step(torch.ones(1).npu()).item() == 2


@pytest.mark.parametrize("device", ["cpu", "npu"])
def test_a_gradient_is_where_its_value_was(device):
    seen = []

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x * torch.full([3], 2.0, device=device)

        @staticmethod
        def backward(context, gradient):
            seen.append(gradient.device.type)
            return 2 * gradient

    x, given = torch.ones(3, device=device, requires_grad=True), torch.ones(3)
    Double.apply(x).sum().backward()
    Double.apply(x).cpu().backward(given)
    torch.utils.checkpoint.checkpoint(
        lambda x: Double.apply(x) * x, x, use_reentrant=False
    ).sum().backward()
    assert (seen, x.grad.tolist(), given.is_npu) == ([device] * 3, [8, 8, 8], False)


def test_autocast_narrows_only_the_devices_products():
    x = torch.ones(2, 2)
    with torch.autocast("npu", torch.bfloat16):
        assert ((x.npu() @ x.npu()).dtype, (x @ x).dtype) == (torch.bfloat16, torch.float32)


def test_function_transforms_work_on_either_side():
    for x in (torch.arange(3.0), torch.arange(3.0).npu()):
        slopes = torch.func.vmap(torch.func.grad(lambda t: t * t))(x)
        assert (slopes.tolist(), slopes.device) == ([0, 2, 4], x.device)
