"""`fovea export`, read back by torch.load."""

import torch
from safetensors.torch import save_file
from support.program import refusal, result


def test_export_loads_into_pytorch_and_overwrites_nothing(tmp_path):
    def network():
        return torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3), torch.nn.BatchNorm2d(3))

    trained = network()
    trained(torch.randn(2, 2, 5, 5))
    metadata = {
        "fovea.format": "1",
        "fovea.task": "custom",
        "fovea.architecture": "{}",
        "fovea.classes": '["a", "b"]',
        "fovea.preprocessing": "{}",
    }
    model, out = tmp_path / "model", tmp_path / "wëights.pth"
    save_file(trained.state_dict(), model, metadata)
    assert result("export", model, "--out", out)["classes"] == ["a", "b"]

    loaded = network()
    loaded.load_state_dict(torch.load(out, weights_only=True, mmap=True))
    torch.testing.assert_close(loaded.state_dict(), trained.state_dict(), rtol=0, atol=0)
    assert "--overwrite" in refusal("export", model, "--out", out)
    assert str(model) in refusal("export", model, "--out", model, "--overwrite")

    for name in ("x.safetensors", "x.pth.h5"):
        assert "only ONNX and PyTorch's" in refusal("export", model, "--out", tmp_path / name)
    for name in ("x.onnx", "x.ONNX"):
        assert "your own" in refusal("export", model, "--out", tmp_path / name)
    assert set(tmp_path.iterdir()) == {model, out}
