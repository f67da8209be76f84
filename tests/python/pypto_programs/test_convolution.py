"""Convolutions, against PyTorch's. Small whole numbers make every sum exact."""

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")
functional = torch.nn.functional


def whole_numbers(*shape):
    return torch.randint(-3, 4, shape).float()


@pytest.mark.parametrize(
    ("image", "window", "strides", "paddings", "dilations", "groups", "dtype"),
    [
        ([19], [4], [1], [3, 0], [1], 6, torch.float16),
        ([9, 11], [3, 2], [2, 3], [1, 2, 0, 1], [1, 2], 2, torch.bfloat16),
        ([4, 5, 6], [2, 1, 3], [1, 2, 1], [1, 0, 0, 0, 1, 1], [2, 1, 1], 1, torch.float32),
    ],
)
def test_a_convolution(check, capsys, image, window, strides, paddings, dilations, groups, dtype):
    x, w = whole_numbers(2, 6, *image), whole_numbers(12, 6 // groups, *window)
    bias = whole_numbers(12)
    last_axis_first = torch.tensor(paddings).view(-1, 2).flip(0).flatten().tolist()
    slide = getattr(functional, f"conv{len(image)}d")
    expected = slide(functional.pad(x, last_axis_first), w, bias, strides, 0, dilations, groups)

    def body(x, w, bias):
        params = {"bias_tensor": bias, "relu_type": pypto.pypto_impl.ConvReLuType.RELU}
        steps = strides, paddings, dilations
        return pypto.conv(x, w, x.dtype, *steps, groups=groups, extend_params=params)

    check(body, x.to(dtype), w.to(dtype), bias, expected=expected.relu().to(dtype))
    assert "the time is not a device's" in capsys.readouterr().err


def test_loops_may_cut_the_batch_the_filters_and_the_rows():
    tile = pypto.pypto_impl.TileL1Info(1, 1, 16, 16, 16, 16, tileN=16, tileBatch=1)

    @pypto.jit
    def blocks(x: pypto.Tensor(), w: pypto.Tensor(), bias: pypto.Tensor(), y: pypto.Tensor()):
        pypto.set_conv_tile_shapes(tile)
        pypto.set_vec_tile_shapes(1, 4, 4, 16)
        for b in pypto.loop(0, 3, 2):
            for n in pypto.loop(0, 5, 4):
                # The last block has too few rows for any output.
                for row in pypto.loop(0, 9, 4):
                    operands = x[b : b + 2, :, row : row + 6], w[n : n + 4], pypto.DT_FP32
                    params = {"bias_tensor": bias[n : n + 4]}
                    block = pypto.conv(*operands, [1, 1], [0] * 4, [1, 1], extend_params=params)
                    y[b:, n:, row:] = block + 1
        assert pypto.get_conv_tile_shapes()[::2] == (tile, False)

    x, w, bias = whole_numbers(3, 2, 9, 7), whole_numbers(5, 2, 3, 3), whole_numbers(5)
    y = torch.zeros(3, 5, 7, 5)
    blocks(x, w, bias, y)
    assert torch.equal(y, functional.conv2d(x, w, bias) + 1)


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"paddings": [1]}, r"paddings is \[1\], but needs 2 numbers"),
        ({"groups": 2}, "with groups=2"),
        ({"dilations": [4]}, "does not fit"),
        ({"transposed": True}, "PyPTO refuses it"),
        ({"extend_params": {"scale": 2.0}}, "not 'scale'"),
    ],
)
def test_a_wrong_convolution_is_explained(compute, changed, words):
    named = {"strides": [1], "paddings": [0, 0], "dilations": [1], **changed}
    x, w = torch.ones(1, 4, 8), torch.ones(2, 4, 3)
    with pytest.raises(pypto.error.FeError, match=words):
        compute(lambda x, w: pypto.conv(x, w, x.dtype, **named), x, w, like=x)
