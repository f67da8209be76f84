"""Reductions, scans and sorts."""

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")


@pytest.mark.parametrize("name", ["sum", "prod", "amax", "amin", "argmax", "argmin"])
@pytest.mark.parametrize(("dim", "keepdim"), [(0, False), (1, True), (-1, False)])
def test_reductions_span_tiles(check, name, dim, keepdim):
    x = torch.rand(5, 19, 11) + 0.5
    expected = getattr(torch, name)(x, dim, keepdim)
    expected = expected.int() if name.startswith("arg") else expected
    check(lambda t: getattr(pypto, name)(t, dim, keepdim), x, expected=expected, close=True)


def test_one_axis_always_remains(check):
    check(lambda t: t.sum(0), torch.arange(9.0), expected=torch.tensor([36.0]))


def test_only_valid_elements_count(check):
    x = -torch.rand(4, 10)
    check(lambda t: t[:, 4:20].amax(-1), x, expected=x[:, 4:].amax(-1))
    check(lambda t: t[:, 4:20].var(-1), x, expected=x[:, 4:].var(-1), close=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_normalisations_work_in_fp32(check, dtype):
    x, gamma = (torch.randn(5, 40) * 100).to(dtype), torch.randn(40).to(dtype)
    wide = x.float()
    check(lambda t: t.softmax(0), x, expected=wide.softmax(0).to(dtype), close=True)
    normalised = wide / (wide.square().mean(-1, True) + 0.5).sqrt() * gamma
    check(
        lambda t, g: pypto.rms_norm(t, g, 0.5), x, gamma, expected=normalised.to(dtype), close=True
    )


@pytest.mark.parametrize(
    ("dim", "correction", "keepdim"), [(1, 1, False), ([0, -1], 0, True), (None, 1, False)]
)
def test_variance(check, dim, correction, keepdim):
    x = torch.randn(5, 6, 7) + 30
    expected = torch.atleast_1d(x.var(dim, correction=correction, keepdim=keepdim))
    check(lambda t: pypto.var(t, dim, correction, keepdim), x, expected=expected, close=True)


@pytest.mark.parametrize("dim", [0, -1])
def test_scans(check, dim):
    x, counts = torch.rand(9, 21) + 0.5, torch.randint(0, 30000, (9, 21), dtype=torch.int16)
    check(lambda t: t.cumsum(dim), x, expected=x.cumsum(dim), close=True)
    check(lambda t: t.cumprod(dim), x, expected=x.cumprod(dim), close=True)
    check(lambda t: t.cumsum(dim), counts, expected=counts.cumsum(dim))


@pytest.mark.parametrize("largest", [True, False])
def test_sorts_put_the_lower_index_first_among_equals(check, largest):
    x = torch.randint(0, 9, (3, 100)).float()
    values, indices = x.sort(descending=largest, stable=True)
    check(lambda t: t.topk(20, -1, largest)[0], x, expected=values[:, :20], tile=(2, 64))
    check(lambda t: t.topk(20, -1, largest)[1], x, expected=indices[:, :20].int(), tile=(2, 64))
    check(lambda t: pypto.argsort(t, descending=largest), x, expected=indices.int(), tile=(2, 64))
