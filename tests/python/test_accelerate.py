"""`accelerate`, with PyTorch on an untouched copy as the oracle."""

import copy
import io
import pickle
import random

import pytest
import torch
import torch.nn.functional as F
from support.networks import Block, Tangle, UNet, assert_close, assert_same_step, twins
from torch import nn
from torch.utils.checkpoint import checkpoint

import fovea


def small():
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
        Block(16),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 4),
    )


def images(*shape):
    return torch.randn(shape or (4, 3, 14, 18), generator=torch.Generator().manual_seed(1))


def operators_of(call):
    with torch.profiler.profile() as profile:
        call()
    return {event.name for event in profile.events()}


def test_it_is_the_same_module_and_leaves_nothing_to_pytorch():
    model = small()
    parameters, keys = list(model.parameters()), list(model.state_dict())
    plain = operators_of(lambda: model(images()).sum().backward())
    assert fovea.accelerate(model) is model and type(model) is nn.Sequential
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    assert list(model.state_dict()) == keys
    theirs = {"aten::convolution", "aten::convolution_backward", "aten::native_batch_norm"}
    theirs |= {"aten::max_pool2d", "aten::relu_"}
    assert theirs <= plain
    assert not theirs & operators_of(lambda: model(images()).sum().backward())


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("make", "shape"),
    [(small, ()), (lambda: UNet(2), (2, 1, 12, 20)), (lambda: UNet(3), (2, 1, 8, 12, 8))],
)
def test_outputs_gradients_and_statistics(make, shape, training):
    plain, fast = twins(make)
    assert_same_step(plain.train(training), fast.train(training), images(*shape))
    with torch.no_grad():
        assert_close(fast(images(*shape)), plain(images(*shape)))
    with torch.inference_mode():
        assert_close(fast.eval()(images(*shape)), plain.eval()(images(*shape)))


@pytest.mark.parametrize("seed", range(60))
def test_any_graph_of_layers(seed):
    axes = 3 if seed % 4 == 0 else 2
    plain, fast = twins(lambda: Tangle(random.Random(seed), axes))
    x = images(3, Tangle.WIDTH, *[6, 7, 5][:axes])
    assert_same_step(plain.train(seed % 3 > 0), fast.train(seed % 3 > 0), x)
    with torch.no_grad():
        assert_close(fast(x), plain(x))


class Noise(nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x)


LAYERS = [
    lambda: nn.Conv2d(8, 12, 3, 2, 1),
    lambda: nn.Conv2d(8, 12, (1, 3), padding=(0, 1)),
    lambda: nn.Conv2d(8, 12, 3, padding=2, dilation=2),
    lambda: nn.Conv2d(8, 12, 5, padding="same"),
    lambda: nn.Conv2d(8, 12, 3, padding=3),
    lambda: nn.Conv2d(8, 12, 1, padding=1),
    lambda: nn.Conv2d(8, 12, 3, padding=1, padding_mode="reflect"),
    lambda: nn.Conv2d(8, 8, 3, 2, 1, groups=8),
    lambda: nn.Conv2d(8, 16, 3, groups=8),
    lambda: nn.Conv2d(8, 12, 3, groups=2, bias=False),
    lambda: nn.Conv2d(8, 12, 4, 4),
    lambda: nn.ConvTranspose2d(8, 5, 3, 2, 1, output_padding=1),
    lambda: nn.ConvTranspose2d(8, 6, 4, 2, 1, groups=2),
    lambda: nn.BatchNorm2d(8, affine=False, momentum=None),
    lambda: nn.BatchNorm2d(8, track_running_stats=False),
    lambda: nn.InstanceNorm2d(8),
    lambda: nn.InstanceNorm2d(8, track_running_stats=True),
    lambda: nn.GroupNorm(2, 8),
    lambda: nn.LayerNorm(10),
    lambda: nn.MaxPool2d(2, ceil_mode=True),
    lambda: nn.MaxPool2d((2, 3)),
    lambda: nn.AvgPool2d(2),
    lambda: nn.AvgPool2d(3, 1, 1),
    lambda: nn.AdaptiveAvgPool2d(2),
    lambda: nn.Upsample(scale_factor=2),
    lambda: nn.Upsample(scale_factor=1.5, mode="bilinear"),
    lambda: nn.Upsample((5, 23), mode="bilinear"),
    lambda: nn.Upsample((5, 23)),
    lambda: nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
    lambda: nn.PixelShuffle(2),
    lambda: nn.Linear(10, 7),
    lambda: nn.GELU(),
    lambda: nn.PReLU(),
    lambda: nn.PReLU(8),
    lambda: nn.Dropout(0.5),
    lambda: nn.Dropout2d(0.5),
    lambda: Noise(),
    lambda: nn.Sequential(nn.Flatten(2), nn.TransformerEncoderLayer(90, 3, 16, 0.0)),
]


@pytest.mark.parametrize("make", LAYERS)
def test_each_layer_alone_and_after_a_convolution(make):
    assert_same_step(*twins(lambda: nn.Sequential(make())), images(3, 8, 9, 10))
    after = twins(lambda: nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), make()))
    assert_same_step(*after, images(3, 8, 9, 10))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Conv3d(4, 6, 5, padding=2),
        lambda: nn.Conv3d(4, 6, 1),
        lambda: nn.Conv3d(4, 6, (1, 3, 3), (1, 2, 2)),
        lambda: nn.ConvTranspose3d(4, 2, 3, 2, 1, output_padding=1),
        lambda: nn.AvgPool3d(2),
        lambda: nn.PReLU(4),
    ],
)
def test_layers_of_a_large_volume(make):
    pair = twins(
        lambda: nn.Sequential(nn.Conv3d(1, 4, 3), nn.BatchNorm3d(4), make(), nn.ELU(inplace=True))
    )
    assert_same_step(*pair, images(2, 1, 21, 29, 31))


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_small", "shufflenet_v2_x0_5"])
def test_published_networks(name):
    models = pytest.importorskip("torchvision.models")
    plain, fast = twins(lambda: models.get_model(name, num_classes=5))
    assert_same_step(plain.eval(), fast.eval(), images(2, 3, 64, 64))


def test_mixed_differs_from_float32_by_less_than_bf16_does():
    plain, fast = twins(lambda: nn.Conv2d(64, 64, 3), "mixed")
    x = images(2, 64, 20, 20)
    with torch.autocast("cpu"):
        narrow = plain(x)
    assert (fast(x) - plain(x)).norm() / plain(x).norm() > 1e-5
    assert (fast(x) - plain(x)).norm() < (narrow - plain(x)).norm()


def test_hooks_see_and_change_what_they_do_in_pytorch():
    seen = []
    for model in (pair := twins(small)):
        kept = {}
        model[0].register_forward_hook(lambda _, __, y, kept=kept: kept.update(conv=y))
        model[1].register_forward_hook(lambda _, __, y, kept=kept: kept.update(norm=y))
        model[4].first.register_forward_hook(lambda _, __, y: y + 1)
        model[4].second.register_forward_pre_hook(lambda _, x: (2 * x[0],))
        model[4].second.register_full_backward_hook(lambda _, __, y, k=kept: k.update(grad=y[0]))
        model[4].register_forward_hook(
            lambda _, __, y, k=kept: k.update(block=y) or y.retain_grad()
        )
        seen.append(kept)
    assert_same_step(*pair, images())
    assert_close(seen[1], seen[0])
    assert_close(seen[1]["block"].grad, seen[0]["block"].grad)
    assert {type(value) for value in seen[1].values()} == {torch.Tensor}


def test_tied_parametrised_and_frozen_weights():
    def make():
        model = small()
        model[4].second.weight = model[4].first.weight
        nn.utils.parametrizations.weight_norm(model[0])
        nn.utils.parametrizations.spectral_norm(model[-1])
        model[1].requires_grad_(False).eval()
        return model

    assert_same_step(*twins(make), images())


def test_weights_that_change_behind_autograds_back():
    plain, fast = twins(small)
    for model in (plain.eval(), fast.eval()):
        with torch.no_grad():
            model(images())
        for tensor in model.state_dict(keep_vars=True).values():
            tensor.data.copy_(tensor.data * 1.5)
    with torch.no_grad():
        assert_close(fast(images()), plain(images()))


def test_a_weight_that_the_forward_pass_changes_after_using_it():
    class Restless(Block):
        def forward(self, x):
            y = self.first(x)
            self.first.weight.data.mul_(2)
            x.add_(1)
            return y + self.first(x)

    plain, fast = twins(lambda: Restless(8))
    with torch.no_grad():
        assert_close(fast(images(2, 8, 6, 6)), plain(images(2, 8, 6, 6)))


def test_copies_are_accelerated_and_have_weights_of_their_own():
    plain, fast = twins(small)
    saved = io.BytesIO()
    torch.save(fast, saved)
    saved.seek(0)
    copies = [copy.deepcopy(fast), pickle.loads(pickle.dumps(fast))]
    copies.append(torch.load(saved, weights_only=False))
    nn.init.zeros_(fast[0].weight)
    for other in copies:
        assert_same_step(copy.deepcopy(plain), other, images())
        assert "aten::convolution" not in operators_of(lambda other=other: other(images()))


def test_autocast_double_and_batches_of_no_image():
    plain, fast = twins(small)
    with torch.autocast("cpu"):
        assert torch.equal(fast(images()), plain(images()))
    assert fast.eval()(images(0, 3, 8, 8)).shape == (0, 4)
    assert torch.equal(fast.double()(images().double()), plain.double().eval()(images().double()))


@pytest.mark.parametrize(("make", "shape"), [(small, ()), (lambda: UNet(3), (2, 1, 4, 8, 4))])
def test_second_derivatives(make, shape):
    found = []
    for model in twins(make):
        x = images(*shape).requires_grad_()
        (slope,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
        slope.square().sum().backward()
        found.append(torch.cat([p.grad.flatten() for p in model.parameters()]))
    assert_close(found[1], found[0])


def test_transforms_checkpointing_and_functions_of_ones_own():
    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            return 2 * x

        @staticmethod
        def backward(_, gradient):
            return 2 * gradient

    class Mixed(Block):
        def forward(self, x):
            x = checkpoint(self.first, Doubled.apply(self.second(x)), use_reentrant=False)
            x = checkpoint(self.second, F.relu(self.first(x)), use_reentrant=True)
            return self.second(x).view(len(x), -1)

    plain, fast = twins(lambda: Mixed(8))
    assert_same_step(plain, fast, images(2, 8, 6, 6))
    many = images(3, 2, 8, 6, 6)
    assert_close(torch.vmap(fast.first)(many), torch.vmap(plain.first)(many))


def test_monais_tensors_keep_their_metadata_and_the_kernels():
    data = pytest.importorskip("monai.data")
    plain, fast = twins(lambda: UNet(2))
    x = data.MetaTensor(images(2, 1, 8, 8), meta={"name": "scan"})
    assert "aten::convolution" not in operators_of(lambda: fast(x).sum().backward())
    assert fast(x).meta["name"] == "scan"
    assert_close(fast(x).as_tensor(), plain(x).as_tensor())


def test_tracers_and_replicas():
    plain, fast = twins(lambda: small().eval())
    assert_close(torch.fx.symbolic_trace(fast)(images()), plain(images()))
    if hasattr(torch.jit, "trace"):
        assert_close(torch.jit.trace(fast, images())(images()), plain(images()))
    replica = fast[0]._replicate_for_data_parallel()
    replica.weight, replica.bias = 2 * fast[0].weight, None
    assert_close(replica(images()), F.conv2d(images(), replica.weight, padding=1))


def test_a_graph_can_be_gone_through_twice():
    plain, fast = twins(small)
    for model in (plain, fast):
        y = model(images())
        y.sum().backward(retain_graph=True)
        y.square().sum().backward()
    assert_close(fast[0].weight.grad, plain[0].weight.grad)


def test_distributed_data_parallel(tmp_path):
    plain, fast = twins(small)
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", world_size=1, rank=0)
    try:
        wrapped = [nn.parallel.DistributedDataParallel(model) for model in (plain, fast)]
        for _ in range(2):
            assert_same_step(*wrapped, images())
    finally:
        torch.distributed.destroy_process_group()


def test_compile_and_export_keep_the_operator():
    plain, fast = twins(small)
    assert_same_step(plain, torch.compile(fast, backend="aot_eager", fullgraph=True), images())
    free_batch = [{0: torch.export.Dim("batch")}]
    program = torch.export.export(fast.eval(), (images(),), dynamic_shapes=free_batch)
    assert "fovea.convolution" in program.graph_module.code
    assert_close(program.module()(images(3, 3, 14, 18)), plain.eval()(images(3, 3, 14, 18)))


@pytest.mark.parametrize("transposed", [False, True])
def test_the_operator_passes_pytorchs_own_checks(transposed):
    x, weight = images(2, 4, 7, 6).requires_grad_(), images(4, 4, 3, 3).requires_grad_()
    arguments = x, weight, images(4).requires_grad_(), [2, 2], [1, 1], transposed, [0, 0], False
    verdicts = torch.library.opcheck(torch.ops.fovea.convolution, arguments)
    assert set(verdicts.values()) == {"SUCCESS"}


def test_bad_input_gets_pytorchs_own_error():
    plain, fast = twins(small)
    for bad in (images(2, 5, 8, 8), images(8), images().double()):
        with pytest.raises(RuntimeError) as expected:
            plain(bad)
        with pytest.raises(RuntimeError) as found:
            fast(bad)
        assert str(found.value) == str(expected.value)
    assert_same_step(plain, fast, images())
    with pytest.raises(TypeError, match="model: found str"):
        fovea.accelerate("resnet18")
    with pytest.raises(ValueError, match="precision: 'bf16'"):
        fovea.accelerate(plain, precision="bf16")


def test_explain_says_what_stays_with_pytorch():
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.Conv2d(8, 8, 3, dilation=2), nn.Tanh())
    assert fovea.explain(fovea.accelerate(model)).splitlines() == [
        "0  Conv2d  Fovea",
        "1  Conv2d  PyTorch: it is dilated",
        "2  Tanh    PyTorch: there is no kernel for it",
        "Fovea's kernels take 1 of 3 layers, in fp32.",
    ]
    assert "aten::convolution" not in operators_of(lambda: model[0](images()))
    assert "aten::convolution" in operators_of(lambda: model[1](images(1, 8, 9, 9)))
