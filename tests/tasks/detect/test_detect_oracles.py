"""The detector's parts against shapely and PyTorch."""

import math

import numpy as np
import pytest
import shapely
import torch
from detector import Detector, loss_terms
from PIL import Image, ImageDraw
from safetensors.torch import load_file, save_file
from support.program import probe


def shown(tmp_path, mode, tensors, **metadata):
    save_file({k: v.contiguous() for k, v in tensors.items()}, tmp_path / "in", metadata)
    probe("detect", mode, tmp_path / "in", tmp_path / "out")
    return load_file(tmp_path / "out")


def rectangle(x, y, width, height, angle):
    u = np.array([math.cos(angle), math.sin(angle)]) * width / 2
    v = np.array([-math.sin(angle), math.cos(angle)]) * height / 2
    return np.array([x, y]) + np.array([-u + v, -u - v, u - v, u + v])


def simple_quad(random, whole_numbers=False):
    """Often not convex. On a coarse grid, corners and sides of two of them often coincide."""
    while True:
        corners = random.integers(0, 5, (4, 2)) if whole_numbers else random.uniform(0, 50, (4, 2))
        if shapely.Polygon(corners).is_valid:
            return corners.astype(float)


def awkward_pairs(random):
    def box():
        return rectangle(*random.uniform(0, 60, 2), *random.uniform(1, 60, 2), random.uniform(0, 7))

    for _ in range(300):
        one, angle, width = box(), random.uniform(0, 7), 10 ** random.uniform(-5, 0)
        sliver = rectangle(30, 30, 900, width, angle)
        yield one, box()
        yield one, one
        yield one, one + random.normal(0, 1e-7, (4, 2))
        yield one + 29_000, box() + 29_000
        yield sliver, sliver
        yield sliver, one
        yield sliver, rectangle(30, 30, 700, 2 * width, angle + random.normal(0, width / 300))
        yield simple_quad(random), simple_quad(random)
        yield simple_quad(random, True), simple_quad(random, True)


def test_iou_and_enclosing_rectangles_match_shapely(tmp_path):
    random = np.random.default_rng(0)

    def any_start_and_winding(corners):
        return np.roll(corners[:: random.choice([1, -1])], random.integers(4), axis=0)

    pairs = np.array([[*map(any_start_and_winding, pair)] for pair in awkward_pairs(random)])
    tensors = {"first": torch.tensor(pairs[:, 0]), "second": torch.tensor(pairs[:, 1])}
    ours = shown(tmp_path, "geometry", tensors)

    first, second = shapely.polygons(pairs[:, 0]), shapely.polygons(pairs[:, 1])
    common = shapely.area(shapely.intersection(first, second))
    expected = common / (shapely.area(first) + shapely.area(second) - common)
    assert ((expected > 0.05) & (expected < 0.95)).sum() > 700
    np.testing.assert_allclose(ours["iou"], expected, rtol=0, atol=1e-7)

    fitted = ours["rectangle"].numpy()
    assert ((fitted[:, 4] > -math.pi / 2) & (fitted[:, 4] <= 0)).all()
    centred = shapely.polygons(pairs[:, 0] - pairs[:, 0].mean(1, keepdims=True))
    least = shapely.area(shapely.oriented_envelope(centred))
    np.testing.assert_allclose(fitted[:, 2] * fitted[:, 3], least, rtol=1e-6, atol=1e-6)
    roomy = shapely.polygons([rectangle(*row) for row in fitted + [0, 0, 1e-6, 1e-6, 0]])
    assert shapely.covers(roomy, first).all()


def corner_net_radius(width, height, overlap=0.7):
    """The least of CornerNet's three roots, each halved whatever its leading coefficient."""
    w, h = math.ceil(width), math.ceil(height)
    quadratics = [
        (1, w + h, w * h * (1 - overlap) / (1 + overlap)),
        (4, 2 * (w + h), (1 - overlap) * w * h),
        (4 * overlap, -2 * overlap * (w + h), (overlap - 1) * w * h),
    ]
    return int(min((b + math.sqrt(b * b - 4 * a * c)) / 2 for a, b, c in quadratics))


def expected_targets(boxes, images, side):
    heat = np.zeros((images, 2, side, side), np.float32)
    rows, columns = np.mgrid[:side, :side]
    cells, targets = [], {"wh": [], "reg": [], "cls_theta": []}
    for image, label, x, y, width, height, angle in boxes:
        dx, dy, radius = columns - int(x), rows - int(y), corner_net_radius(width, height)
        peak = np.exp(-(dx**2 + dy**2) / (2 * ((2 * radius + 1) / 6) ** 2))
        peak[np.maximum(abs(dx), abs(dy)) > radius] = 0
        heat[image, label] = np.maximum(heat[image, label], peak)
        corners = rectangle(0, 0, width, height, angle)
        middles = (corners + np.roll(corners, 1, axis=0)) / 2
        # Top is the side that lies up and left; the others follow clockwise.
        top = next(i for i, (mx, my) in enumerate(middles) if mx <= 0 and my < 0)
        enclosing = np.ptp(corners, axis=0)
        cells.append([image, int(y), int(x)])
        targets["wh"].append([*np.roll(middles, -top, axis=0).ravel(), *enclosing])
        targets["reg"].append([x % 1, y % 1])
        targets["cls_theta"].append([float(width * height / enclosing.prod() < 0.95)])
    tensors = {name: torch.tensor(np.array(rows)).float() for name, rows in targets.items()}
    return torch.tensor(heat), torch.tensor(cells), tensors


# Image, class and rectangle in cells: in two corners, two in one cell, and an image without any.
BOXES = [
    (0, 0, 0.3, 0.8, 9, 14, 0.4),
    (0, 1, 16.9, 16.2, 12, 5, -2.0),
    (0, 1, 8.1, 0.5, 6, 7, 0.0),
    (2, 0, 7.5, 9.5, 20, 11, 1.2),
    (2, 0, 7.2, 9.9, 3, 2, 3.0),
    (2, 1, 0.1, 15.5, 10, 10, 0.01),
]


@pytest.mark.parametrize(
    ("kernels", "head_norm"), [("fast", False), ("reference", False), ("fast", True)]
)
def test_targets_loss_and_gradients_match_pytorch(tmp_path, kernels, head_norm):
    torch.manual_seed(0)
    network = Detector(classes=2, head_norm=head_norm)
    # 68 is no multiple of 8, so the merge blocks resize by uneven factors.
    images = torch.rand(3, 3, 68, 68) - 0.5
    given = {f"weights.{name}": value for name, value in network.state_dict().items()}
    given |= {"images": images, "boxes": torch.tensor(BOXES, dtype=torch.float64)}
    ours = shown(tmp_path, "step", given, kernels=kernels)

    heat, cells, targets = expected_targets(BOXES, 3, 17)
    torch.testing.assert_close(ours["hm"], heat)
    assert ours["ind"][ours["reg_mask"]].tolist() == (cells[:, 1] * 17 + cells[:, 2]).tolist()
    for name, target in targets.items():
        torch.testing.assert_close(ours[name][ours["reg_mask"]], target)

    terms = loss_terms(network(images, cells), heat, targets)
    for name, term in terms.items():
        assert ours[f"loss.{name}"].item() == pytest.approx(term.item(), rel=1e-4), name
    sum(terms.values()).backward()
    for name, parameter in network.named_parameters():
        error = (ours[f"gradient.{name}"] - parameter.grad).norm()
        # In the body, rounding flips a few ReLUs. A bias before a BatchNorm has no gradient at all.
        share = 3e-2 if name.startswith(("base", "dec")) else 5e-3
        assert error < share * parameter.grad.norm() + 1e-4, name

    names = [name for name, _ in network.named_parameters()]
    assert sorted(names, key=lambda name: ours[f"position.{name}"].item()) == names


def test_augmented_targets_lie_on_their_objects(tmp_path):
    random = np.random.default_rng(1)
    (tmp_path / "data").mkdir()
    for i in range(12):
        corners = rectangle(*random.uniform(70, 90, 2), 70, 24, random.uniform(0, 7))
        large = Image.new("L", (8 * 200, 8 * 150))
        ImageDraw.Draw(large).polygon([*map(tuple, 8 * corners + 3.5)], fill=255)
        large.reduce(8).save(tmp_path / "data" / f"{i}.png")
        (tmp_path / "data" / f"{i}.txt").write_text(" ".join(map(str, corners.ravel())) + " ship")
    data = str(tmp_path / "data")
    batch = shown(tmp_path, "samples", {}, data=data, size="160", augment="reference")

    whole = 0
    for i, image in enumerate(batch["image"][:, 0].numpy()):
        mask = image - image.min()
        if mask[[0, -1]].any() or mask[:, [0, -1]].any() or not mask.any():
            continue
        whole += 1
        cell = batch["ind"][i, 0].item()
        centre = 4 * (np.array([cell % 40, cell // 40]) + batch["reg"][i, 0].numpy())
        top, right = 4 * batch["wh"][i, 0, :4].numpy().reshape(2, 2)
        points = np.mgrid[:160, :160][::-1].reshape(2, -1)
        np.testing.assert_allclose(np.average(points, 1, mask.ravel()), centre, atol=0.25)
        spread = (np.outer(top, top) + np.outer(right, right)) / 3
        np.testing.assert_allclose(np.cov(points, aweights=mask.ravel()), spread, atol=12)
    assert whole >= 8
