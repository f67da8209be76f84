"""Arguments whose device or format PyPTO would refuse."""

import pytest

torch = pytest.importorskip("torch")
torch_npu = pytest.importorskip("torch_npu")
pypto = pytest.importorskip("pypto")

ND, NZ = pypto.TileOpFormat.TILEOP_ND, pypto.TileOpFormat.TILEOP_NZ


@pytest.mark.parametrize(
    ("annotated", "place", "words"),
    [
        (NZ, lambda w: torch_npu.npu_format_cast(w, 29), ""),
        (None, lambda w: torch_npu.npu_format_cast(w, 29), ""),
        (ND, lambda w: w.npu(), ""),
        (NZ, lambda w: w.npu(), "pass torch_npu.npu_format_cast(w, 29)"),
        (ND, lambda w: torch_npu.npu_format_cast(w, 29), "pass torch_npu.npu_format_cast(w, 2)"),
        (None, lambda w: w, "'w' is on the host and 'x' on the device"),
    ],
)
def test_a_misplaced_argument_draws_a_warning(annotated, place, words, capsys):
    @pypto.jit
    def product(x: pypto.Tensor(), w: pypto.Tensor(format=annotated), y: pypto.Tensor()):
        pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16])
        y[:] = x @ w

    w, y = torch.randn(16, 16).half(), torch.zeros(16, 16).half().npu()
    product(torch.eye(16).half().npu(), place(w), y)
    printed = capsys.readouterr().err
    assert words in printed and bool(words) == bool(printed)
    assert torch.equal(y.cpu(), w)
