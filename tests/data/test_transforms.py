"""The transforms equal torchvision's, to within the rounding of their pixel type."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.stats import ks_2samp
from support.program import probe
from torchvision.transforms import InterpolationMode, RandomResizedCrop
from torchvision.transforms import functional as vision

TYPES = {"uint8": (torch.uint8, 255), "uint16": (torch.int32, 65535), "float": (torch.float32, 1)}
BILINEAR = InterpolationMode.BILINEAR
ORACLES = {
    "smaller": lambda x, white: vision.resize(x, [7, 11]),
    "larger": lambda x, white: vision.resize(x, [50, 61]),
    "one": lambda x, white: vision.resize(x, [1, 1]),
    "crop": lambda x, white: vision.resized_crop(x, 2, 5, 17, 9, [12, 12]),
    "plain smaller": lambda x, white: vision.resize(x, [7, 11], antialias=False),
    "plain larger": lambda x, white: vision.resize(x, [50, 61], antialias=False),
    "left-right": lambda x, white: vision.hflip(x),
    "turned": lambda x, white: vision.rotate(x, 33, fill=1 / white),
    # `affine` turns clockwise, unlike `rotate`.
    "moved": lambda x, white: vision.affine(x, -33, [3, -2], 0.8, [0, 0], BILINEAR),
    "brightness": lambda x, white: vision.adjust_brightness(x, 1.3),
    "contrast": lambda x, white: vision.adjust_contrast(x, 1.4),
    "saturation": lambda x, white: vision.adjust_saturation(x, 1.4),
    "input": lambda x, white: vision.normalize(x, [0.4], [0.2]) / white,
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transforms")
    torch.manual_seed(0)
    inputs = {
        f"{name} {channels}": (torch.rand(23, 38, channels) * white).to(dtype)
        for name, (dtype, white) in TYPES.items()
        for channels in (1, 3, 5)
    }
    save_file(inputs, folder / "in")
    probe("transforms", folder / "in", folder / "out")
    return inputs, load_file(folder / "out")


@pytest.mark.parametrize("way", ORACLES)
def test_equals_torchvision(shown, way):
    inputs, results = shown
    colour = way in ("brightness", "contrast", "saturation")
    for name, pixels in inputs.items():
        if colour and pixels.shape[2] == 5:
            continue
        white = TYPES[name.split()[0]][1]
        expected = ORACLES[way](pixels.permute(2, 0, 1).double() / white, white) * white
        rounding = 0.5 if white > 1 and way != "input" else 0
        # torchvision's weights for grey sum to 0.9999.
        slack = 5e-5 if colour else 5e-6
        tolerance = rounding + slack * (1 if way == "input" else white)
        found = results[f"{name}/{way}"].permute(2, 0, 1).double()
        torch.testing.assert_close(found, expected, rtol=0, atol=tolerance, msg=name)


def test_crop_boxes_are_drawn_like_torchvisions(shown):
    def draw(height, width):
        return RandomResizedCrop.get_params(torch.empty(1, height, width), [0.08, 1], [0.75, 4 / 3])

    torch.manual_seed(0)
    expected = torch.tensor([draw(90, 200) for _ in range(2000)])
    for column in range(4):
        assert ks_2samp(shown[1]["boxes"][:, column], expected[:, column]).pvalue > 0.001
    assert shown[1]["thin boxes"].unique(dim=0).tolist() == [list(draw(300, 6))]
