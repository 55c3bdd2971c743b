"""What PyTorch and scikit-image make of the same networks, losses and scores."""

import csv

import numpy as np
import torch
from edsr import Edsr, ResidualBlock, convolution, mean_shift, upsampler
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from skimage.restoration._denoise_cy import _denoise_bilateral
from torch import nn


class Mdsr(nn.Module):
    def __init__(self, blocks, width):
        super().__init__()
        self.sub_mean, self.add_mean = mean_shift(3, -255), mean_shift(3, 255)
        self.pre_process = nn.ModuleList(
            nn.Sequential(ResidualBlock(width, 5), ResidualBlock(width, 5)) for _ in range(3)
        )
        self.upsample = nn.ModuleList(upsampler(width, scale) for scale in (2, 3, 4))
        self.head = nn.Sequential(convolution(3, width))
        self.body = Edsr(1, blocks, width).body
        self.tail = nn.Sequential(convolution(width, 3))

    def forward(self, low, scale):
        head = self.pre_process[scale - 2](self.head(self.sub_mean(low)))
        return self.add_mean(self.tail(self.upsample[scale - 2](head + self.body(head))))


class Irl(nn.Module):
    """Gives a list: the master's output, then each branch's."""

    def __init__(self, scale, blocks, width, branches):
        super().__init__()
        self.master_branch = Edsr(scale, blocks, width)
        for number, name in enumerate(["recons_branch", "recons_branch_1"][:branches], 1):
            branch = Edsr(scale >> number, blocks >> number, width)
            branch.head = nn.Sequential(convolution(width, width))
            self.add_module(name, branch)

    def forward(self, low):
        master, *branches = self.children()
        shuffled = []
        hooks = [
            shuffle.register_forward_hook(lambda _layer, _input, output: shuffled.append(output))
            for shuffle in master.tail[0][1::2]
        ]
        outputs = [master(low)]
        for hook in hooks:
            hook.remove()
        for branch, features in zip(branches, shuffled, strict=False):
            head = branch.head(features)
            outputs.append(branch.tail(head + branch.body(head)))
        return outputs


def to_batch(pixels):
    return torch.from_numpy(np.atleast_3d(pixels).astype(np.float32)).permute(2, 0, 1)[None]


def to_pixels(batch):
    return batch[0].detach().permute(1, 2, 0).squeeze(2).numpy()


def read(path):
    return np.asarray(Image.open(path))


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def smooth_picture(seed, height, width, channels=3, peak=255, dtype=np.uint8):
    coarse = torch.rand(1, channels, height // 4, width // 4, generator=torch.manual_seed(seed))
    fine = nn.functional.interpolate(coarse, (height, width), mode="bilinear")
    return to_pixels((0.9 * fine + 0.1 * torch.rand_like(fine)) * peak).astype(dtype)


def psnr(result, truth, scale, convention, peak=255):
    border = scale if convention == "benchmark" else scale + 6
    a, b = (image[border:-border, border:-border].astype(float) for image in (result, truth))
    if convention == "benchmark" and a.ndim == 3:
        a, b = (image @ [65.738, 129.057, 25.064] / 256 for image in (a, b))
    return peak_signal_noise_ratio(b, a, data_range=peak)


def ssim(result, truth, scale, peak=255):
    a, b = (image[scale:-scale, scale:-scale].astype(float) for image in (result, truth))
    if a.ndim == 3:
        a, b = ((16 * peak + image @ [65.481, 128.553, 24.966]) / 255 for image in (a, b))
    return structural_similarity(
        a, b, data_range=peak, gaussian_weights=True, use_sample_covariance=False
    )


def bilateral(batch):
    """scikit-image's filter loop, with spatial weights that are centred on its 7x7 window."""
    image = np.ascontiguousarray(np.atleast_3d(to_pixels(batch)), dtype=float) / 255
    offset = min(image.min(), 0)
    image -= offset
    distances = np.linspace(0, image.max(), 10000, endpoint=False)
    colour = np.exp(-(distances**2) / (2 * image.var()))
    spatial = np.exp(-(np.mgrid[-3:4, -3:4] ** 2).sum(0) / 2).ravel()
    filtered = np.empty_like(image)
    arguments = (image.max(), 7, image.std(), 1.0, 10000, "constant", 0.0, colour, spatial)
    _denoise_bilateral(image, *arguments, np.empty(image.shape[2]), filtered)
    return to_batch((filtered + offset) * 255)


def sobel_energy(images):
    kernel = torch.tensor([[1.0, 0, -1], [2, 0, -2], [1, 0, -1]])
    responses = nn.functional.conv2d(
        images.flatten(0, 1)[:, None], torch.stack([kernel, kernel.T])[:, None]
    )
    return responses.square().sum(1)


LOSSES = {
    "L1": nn.functional.l1_loss,
    "MSE": nn.functional.mse_loss,
    "Charbonnier": lambda a, b: ((a - b) ** 2 + 1e-6).sqrt().mean(),
    "GradL2": lambda a, b: nn.functional.mse_loss(sobel_energy(a), sobel_energy(b)),
    "WeightedMSE": lambda a, b: ((a - b) ** 2 * b.abs() / b.abs().sum()).mean(),
}
