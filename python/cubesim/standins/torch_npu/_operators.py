"""The vendor's operators that goldens call, written from their definitions and computed in fp32."""

import torch

from ._goldens import exact_integer_product

# FixPipe keeps ten fraction bits of a scale, and bit 46 asks it for a signed result.
_SCALE_MASK = 0xFFFFE000
_SIGNED_RESULT = 1 << 46


def npu_dynamic_quant(
    x: torch.Tensor,
    *,
    smooth_scales: torch.Tensor | None = None,
    dst_type: torch.dtype | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Gives each row scaled to fill int8, and the scale that undoes it."""
    if dst_type not in (None, torch.int8):
        raise NotImplementedError(f"cubesim's npu_dynamic_quant gives torch.int8, not {dst_type}")
    wide = x.float() if smooth_scales is None else x.float() * smooth_scales.float()
    scale = wide.abs().amax(-1, keepdim=True) / 127
    return torch.round(wide / scale).nan_to_num(0).to(torch.int8), scale.squeeze(-1)


def npu_quantize(
    x: torch.Tensor,
    scales: torch.Tensor,
    zero_points: torch.Tensor | None,
    dtype: torch.dtype,
    axis: int = 1,
    div_mode: bool = True,
) -> torch.Tensor:
    if dtype not in (torch.qint8, torch.int8):
        raise NotImplementedError(f"cubesim's npu_quantize gives torch.qint8, not {dtype}")

    def along_axis(factors: torch.Tensor) -> torch.Tensor:
        later_axes = x.dim() - 1 - axis % x.dim() if factors.dim() == 1 else 0
        return factors.float().reshape(*factors.shape, *[1] * later_axes)

    scaled = x.float() / along_axis(scales) if div_mode else x.float() * along_axis(scales)
    if zero_points is not None:
        scaled = scaled + along_axis(zero_points)
    return torch.round(scaled).clamp(-128, 127).to(torch.int8)


def npu_quant_matmul(
    a: torch.Tensor,
    b: torch.Tensor,
    scale: torch.Tensor,
    *,
    pertoken_scale: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    output_dtype: torch.dtype = torch.int8,
) -> torch.Tensor:
    """An integer bias joins the exact product, and a float bias the scaled one."""
    total = exact_integer_product(a, b)
    if bias is not None and not bias.is_floating_point():
        total = total + bias
    if not scale.is_floating_point():
        scale = scale.to(torch.int32).view(torch.float32)
    result = total.float() * scale.float()
    if pertoken_scale is not None:
        result = result * pertoken_scale.float().unsqueeze(-1)
    if bias is not None and bias.is_floating_point():
        result = result + bias.float()
    if output_dtype == torch.int8:
        result = torch.round(result).clamp(-128, 127)
    return result.to(output_dtype)


def npu_swiglu(x: torch.Tensor, dim: int = -1) -> torch.Tensor:
    gate, up = x.float().chunk(2, dim)
    return (torch.nn.functional.silu(gate) * up).to(x.dtype)


def npu_dtype_cast(input: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return input.to(dtype)


def npu_silu(input: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.silu(input.float()).to(input.dtype)


def npu_gelu(input: torch.Tensor, approximate: str = "none") -> torch.Tensor:
    return torch.nn.functional.gelu(input.float(), approximate=approximate).to(input.dtype)


def npu_fast_gelu(input: torch.Tensor) -> torch.Tensor:
    return (input.float() * torch.sigmoid(1.702 * input.float())).to(input.dtype)


def npu_moe_gating_top_k_softmax(
    x: torch.Tensor, finished: torch.Tensor | None = None, k: int = 1
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Gives the k largest shares, their experts, and the place of each when they go by rank.

    A finished row's experts are the number of experts.
    """
    shares, experts = (y[..., :k] for y in x.float().softmax(-1).sort(stable=True, descending=True))
    if finished is not None:
        experts = experts.masked_fill(finished.unsqueeze(-1), x.shape[-1])
    places = torch.arange(experts.numel(), dtype=torch.int32, device=x.device)
    return shares.to(x.dtype), experts.int(), places.view(k, -1).t().reshape(experts.shape)


def npu_rms_norm(
    x: torch.Tensor, gamma: torch.Tensor, epsilon: float = 1e-6
) -> tuple[torch.Tensor, torch.Tensor]:
    """Gives x normalised over gamma's axes, and the reciprocal of its root mean square."""
    wide = x.float()
    factor = torch.rsqrt(wide.square().mean(tuple(range(-gamma.dim(), 0)), keepdim=True) + epsilon)
    return (wide * factor * gamma.float()).to(x.dtype), factor


def npu_gemma_rms_norm(
    x: torch.Tensor, gamma: torch.Tensor, epsilon: float = 1e-6
) -> tuple[torch.Tensor, torch.Tensor]:
    return npu_rms_norm(x, gamma.float() + 1, epsilon)


def npu_add_rms_norm(
    x1: torch.Tensor, x2: torch.Tensor, gamma: torch.Tensor, epsilon: float = 1e-6
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    total = x1.float() + x2.float()
    normalised, factor = npu_rms_norm(total, gamma, epsilon)
    return normalised.to(x1.dtype), factor, total.to(x1.dtype)


def npu_rotary_mul(
    input: torch.Tensor, r1: torch.Tensor, r2: torch.Tensor, rotary_mode: str = "half"
) -> torch.Tensor:
    """Turns pairs by the cosines r1 and the sines r2. They are neighbours, or half a row apart."""
    if rotary_mode not in ("half", "interleave"):
        raise ValueError(f"rotary_mode is 'half' or 'interleave', not {rotary_mode!r}")
    axis, pairs = (-2, (2, -1)) if rotary_mode == "half" else (-1, (-1, 2))
    first, second = input.float().unflatten(-1, pairs).unbind(axis)
    turned = torch.stack([-second, first], axis).flatten(-2)
    return (input.float() * r1.float() + turned * r2.float()).to(input.dtype)


def npu_interleave_rope(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    """Takes pairs that are neighbours, and leaves them half a row apart."""
    return npu_rotary_mul(torch.cat([x[..., ::2], x[..., 1::2]], -1), cos, sin)


def npu_trans_quant_param(scale: torch.Tensor) -> torch.Tensor:
    """Packs each fp32 scale into the int64 that FixPipe reads."""
    bits = scale.float().contiguous().view(torch.int32).to(torch.int64)
    return bits & _SCALE_MASK | _SIGNED_RESULT
