"""Imported models against nnU-Net's way of predicting, written out with PyTorch and SciPy."""

import itertools
import json

import nibabel
import numpy as np
import pytest
import torch
from scipy import ndimage
from segment import Stage, UNet
from skimage.transform import resize
from support.program import refusal, run
from support.segment_data import blobs
from support.volumes import write_nifti

STAGES = [Stage(4, (1, 3, 3), (1, 1, 1)), Stage(8, (3, 3, 3), (1, 2, 2))]
STAGES.append(Stage(12, (3, 3, 3), (2, 2, 2)))
PATCH, SPACING = [8, 16, 16], [2, 1, 1]
LABELS = {"background": 0, "liver": 1, "tumour": 2}
REGIONS = {"background": 0, "whole": [1, 2], "core": [2]}


def network_settings(is_old):
    kernels, strides = [x.kernel for x in STAGES], [x.stride for x in STAGES]
    if is_old:
        return {
            "UNet_class_name": "PlainConvUNet",
            "UNet_base_num_features": 4,
            "unet_max_num_features": 12,
            "conv_kernel_sizes": kernels,
            "pool_op_kernel_sizes": strides,
            "n_conv_per_stage_encoder": [2, 2, 2],
        }
    sizes = {"features_per_stage": [4, 8, 12], "kernel_sizes": kernels, "strides": strides}
    name = "dynamic_network_architectures.architectures.unet.PlainConvUNet"
    sizes["n_conv_per_stage"] = [2, 2, 2]
    return {"architecture": {"network_class_name": name, "arch_kwargs": sizes}}


def write_model(parent, labels=LABELS, is_old=False, is_ct=False, folds=1, **changes):
    folder = parent / "nnUNetTrainer__nnUNetPlans__3d_fullres"
    networks = []
    for fold in range(folds):
        torch.manual_seed(fold)
        networks.append(UNet(STAGES, classes=2 if labels is REGIONS else 3, deep_supervision=True))
        weights = networks[-1].state_dict()
        aliases = {f"decoder.{name}": x for name, x in weights.items() if name.startswith("enc")}
        checkpoint = {
            "network_weights": weights | aliases,
            "init_args": {"configuration": "3d_fullres"},
            "inference_allowed_mirroring_axes": (0, 1, 2),
            "_best_ema": np.float64(0.5),
        }
        (folder / f"fold_{fold}").mkdir(parents=True)
        torch.save(checkpoint, folder / f"fold_{fold}/checkpoint_final.pth")
    configuration = network_settings(is_old) | {
        "patch_size": PATCH,
        "spacing": SPACING,
        "normalization_schemes": ["CTNormalization" if is_ct else "ZScoreNormalization"],
        "use_mask_for_norm": [False],
    }
    found = {"percentile_00_5": 30, "percentile_99_5": 190, "mean": 100, "std": 50}
    plans = {
        "transpose_forward": [0, 1, 2],
        "original_median_spacing_after_transp": SPACING,
        "image_reader_writer": "SimpleITKIO",
        "foreground_intensity_properties_per_channel": {"0": found},
        "configurations": {"3d_fullres": configuration | changes},
    }
    dataset = {"channel_names": {"0": "CT"}, "labels": labels, "regions_class_order": [1, 2]}
    (folder / "plans.json").write_text(json.dumps(plans))
    (folder / "dataset.json").write_text(json.dumps(dataset))
    return folder, networks


def blended_logits(network, values):
    peak = np.zeros(PATCH)
    peak[tuple(side // 2 for side in PATCH)] = 1
    weight = ndimage.gaussian_filter(peak, [side / 8 for side in PATCH], mode="constant")
    starts = [
        np.round(np.linspace(0, side - patch, -(-2 * (side - patch) // patch) + 1)).astype(int)
        for side, patch in zip(values.shape, PATCH, strict=True)
    ]
    mirrors = [axes for count in range(4) for axes in itertools.combinations((2, 3, 4), count)]
    sums, weights = None, np.zeros(values.shape)
    for start in itertools.product(*starts):
        window = tuple(slice(at, at + side) for at, side in zip(start, PATCH, strict=True))
        batch = torch.tensor(values[window], dtype=torch.float32)[None, None]
        with torch.no_grad():
            logits = sum(network(batch.flip(axes))[0].flip(axes) for axes in mirrors)[0] / 8
        sums = np.zeros((len(logits), *values.shape)) if sums is None else sums
        sums[:, *window] += logits.numpy() * weight
        weights[window] += weight
    return sums / weights


@pytest.mark.parametrize(
    "options", [{}, {"is_old": True, "is_ct": True, "folds": 2}, {"labels": REGIONS}], ids=str
)
def test_an_imported_model_predicts_as_nnunet_does(options, tmp_path):
    folder, networks = write_model(tmp_path, **options)
    body = blobs((11, 20, 30), 0)[0].astype("f4")
    border = [(1, 0), (2, 3), (0, 0)]
    write_nifti(tmp_path / "in/a_0000.nii.gz", np.pad(body, border).T, np.diag([0.8, 1.25, 2, 1]))
    model, out = tmp_path / "model.safetensors", tmp_path / "out"
    run("import", "segment", folder, "--out", model)
    run("predict", model, tmp_path / "in", "--views", 8, "--out", out)

    is_ct = options.get("is_ct")
    values = (body.clip(30, 190) - 100) / 50 if is_ct else (body - body.mean()) / body.std()
    values = resize(values, (11, 25, 24), 3, mode="edge", anti_aliasing=False)
    logits = np.mean([blended_logits(network, values) for network in networks], 0)
    logits = np.stack([resize(x, body.shape, 1, "edge", anti_aliasing=False) for x in logits])
    expected = np.where(logits[1] > 0, 2, logits[0] > 0) if len(logits) == 2 else logits.argmax(0)
    assert np.bincount(expected.ravel()).max() < 0.97 * expected.size
    found = np.asarray(nibabel.load(out / "a.nii.gz").dataobj).T
    assert (found != np.pad(expected, border)).mean() < 0.001


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"architecture": {"network_class_name": "ResidualEncoderUNet", "arch_kwargs": {}}},
            "Resid",
        ),
        ({"previous_stage": "3d_lowres"}, "cascade"),
        ({"patch_size": [7, 16, 16]}, "patch"),
        ({"spacing": "fine"}, "plans.json"),
        ({"normalization_schemes": ["Mine"]}, "Mine"),
    ],
)
def test_other_models_are_refused_with_the_cause(changes, cause, tmp_path):
    folder, _ = write_model(tmp_path, **changes)
    assert cause in refusal("import", "segment", folder, "--out", tmp_path / "m.safetensors")


def test_a_missing_fold_or_plan_is_named(tmp_path):
    folder, _ = write_model(tmp_path)
    out = ["--out", tmp_path / "m.safetensors"]
    assert "fold_3" in refusal("import", "segment", folder, "--fold", 3, *out)
    assert "plans.json" in refusal("import", "segment", tmp_path, *out)
