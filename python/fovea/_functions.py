"""The commands as functions. `make docs` writes this from their options."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from fovea._commands import command
from fovea._keywords import AnyPath
from fovea._result import Result


class FitOptions(TypedDict, total=False):
    """The keywords of the trainer.

    out: The run folder (default: runs/TASK-TIME).
    resume: Carry on if the folder holds this run, and start it otherwise (default: on).
    overwrite: Replace the run that the folder holds.
    epochs: Passes over the training data (default: 10).
    steps: Optimiser steps, in place of `epochs`.
    batch_size: Samples per optimiser step (default: 32).
    accumulate: Micro-batches that a batch is cut into, to save memory (default: 1).
    drop_last: Leave out an epoch's short last batch.
    seed: Every random draw follows from it (default: 0).
    clip_norm: Scale the gradient down to at most this norm.
    skip_above: Skip a step whose loss is this many times the last epoch's mean.
    max_skipped: Give up after this many skipped steps in a row (default: 20).
    freeze: Do not train the parameters that match, as in 'layer1.*'.
    train_only: Freeze all but the parameters that match.
    frozen_statistics: Run frozen parts in evaluation mode, so that their BatchNorm statistics stay
        too (default: on).
    sync_batch_norm: With several processes, take BatchNorm's statistics over the samples of all
        (default: on).
    optimizer: Each equals PyTorch's of that name (default: adamw).
    lr: The learning rate at its highest (default: 0.001).
    weight_decay: Decoupled for adamw, and added to the gradient for the others (default: 0.01 for
        adamw, else 0).
    momentum: For sgd and rmsprop (default: 0.9 for sgd, else 0).
    nesterov: Nesterov's momentum, for sgd.
    beta1: Adam's decay of the mean gradient (default: 0.9).
    beta2: Adam's decay of the mean square (default: 0.999).
    eps: Added to the divisor by adam, adamw and rmsprop (default: 1e-08).
    rms_smoothing: RMSprop's decay of the mean square (default: 0.99).
    bias_correction: Adam's correction of its early steps (default: on).
    parameter_group: A rate and decay for the parameters that match, as in 'fc.*:lr=0.01,weight-
        decay=0'; the first match counts.
    schedule: constant, step, multistep, exponential, cosine or polynomial; step_200_400 is
        multistep with those milestones (default: cosine).
    warmup: The share of the steps over which the rate rises linearly (default: 0.05).
    gamma: The factor of each decay, or the power of polynomial (default: 0.96 for exponential, 0.9
        for polynomial, else 0.1).
    decay_every: Epochs between decays, for step (default: 30).
    milestones: Epochs after which multistep decays.
    restarts: How often cosine starts again (default: 0).
    final_lr_share: Where cosine or polynomial ends, as a share of `lr` (default: 0).
    validate_every: Epochs between validations; the last step always has one (default: 1).
    choose: Which epoch gives the model; auto takes the last where the learning rate anneals to
        zero, without `patience` or `average_best`. The best one's score is optimistic (default:
        auto).
    patience: Stop early after this many validations without a new best.
    ema: Keep a moving average of the weights with this decay; 0 is off (default: 0).
    ema_warmup: Hold the decay under (1 + n) / (10 + n) after n steps, so that the EMA forgets the
        starting weights (default: on).
    choose_with: With `ema`, the weights that become the model (default: ema).
    average_best: At the end, try the mean of the K best epochs' weights; 0 is off (default: 0).
    checkpoint_every: Also save every N steps.
    checkpoint_minutes: The longest time between checkpoints (default: 5).
    keep_every: Keep every Nth epoch's model in epochs/.
    log_every: Steps between progress lines in a pipe (default: 50).
    device: auto, cpu, cuda or cuda:N (default: auto).
    precision: mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it
        where it is faster, and is the default for training on a GPU (default: fp32).
    threads: Compute threads of each process (default: the cores that are allowed, divided among the
        processes).
    workers: Processes that read samples; the results do not depend on it (default: 0).
    kernels: Fovea's own CPU kernels and CUDA graphs, or plain LibTorch (default: fast).
    world_size: Processes that are started from outside, in all (default: from torchrun, mpirun or
        SLURM).
    rank: Which of those this is, from 0.
    local_rank: Which it is on its machine; this picks the GPU.
    coordinator: Where rank 0 listens for the others.
    collectives: What sums the gradients; auto takes NCCL where each process has a GPU of its own
        (default: auto).
    peer_timeout: After this long without a heartbeat from one process, all exit (default: 60).
    wait_timeout: The longest wait for a process that is alive, or has yet to start (default: 1800).
    """

    out: AnyPath | None
    resume: bool | None
    overwrite: bool | None
    epochs: int | None
    steps: int | None
    batch_size: int | None
    accumulate: int | None
    drop_last: bool | None
    seed: int | None
    clip_norm: float | None
    skip_above: float | None
    max_skipped: int | None
    freeze: str | float | Sequence[str | float] | None
    train_only: str | float | Sequence[str | float] | None
    frozen_statistics: bool | None
    sync_batch_norm: bool | None
    optimizer: Literal["adamw", "adam", "sgd", "rmsprop"] | None
    lr: float | None
    weight_decay: float | None
    momentum: float | None
    nesterov: bool | None
    beta1: float | None
    beta2: float | None
    eps: float | None
    rms_smoothing: float | None
    bias_correction: bool | None
    parameter_group: str | float | Sequence[str | float] | None
    schedule: str | float | None
    warmup: float | None
    gamma: float | None
    decay_every: int | None
    milestones: int | Sequence[int] | None
    restarts: int | None
    final_lr_share: float | None
    validate_every: int | None
    choose: Literal["auto", "last", "best"] | None
    patience: int | None
    ema: float | None
    ema_warmup: bool | None
    choose_with: Literal["ema", "live"] | None
    average_best: int | None
    checkpoint_every: int | None
    checkpoint_minutes: float | None
    keep_every: int | None
    log_every: int | None
    device: str | float | None
    precision: Literal["fp32", "mixed", "bf16", "fp16", "auto"] | None
    threads: int | None
    workers: int | None
    kernels: Literal["fast", "reference"] | None
    world_size: int | None
    rank: int | None
    local_rank: int | None
    coordinator: str | float | None
    collectives: Literal["auto", "gloo", "nccl"] | None
    peer_timeout: float | None
    wait_timeout: float | None


@command
def train(
    task: str,
    data: AnyPath | None = None,
    *,
    out: AnyPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    val: AnyPath | None = None,
    val_fraction: float = 0.2,
    test_fraction: float = 0,
    split: AnyPath | None = None,
    split_fold: int = 0,
    folds: int | None = None,
    group_column: str | float | None = None,
    group_pattern: str | float | None = None,
    groups: bool = True,
    case_table: AnyPath | None = None,
    twins: Literal["auto", "near", "exact"] = "auto",
    keep_leaks: bool = False,
    exclude: str | float | Sequence[str | float] | None = None,
    skip_unreadable: bool = False,
    accept_truncated: bool = False,
    encoding: str | float | None = None,
    init: AnyPath | None = None,
    init_partial: bool = False,
    pretrained: bool = False,
    carry_on: bool = False,
    finished_epochs: int | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    accumulate: int = 1,
    drop_last: bool = False,
    seed: int = 0,
    clip_norm: float | None = None,
    skip_above: float | None = None,
    max_skipped: int = 20,
    freeze: str | float | Sequence[str | float] | None = None,
    train_only: str | float | Sequence[str | float] | None = None,
    frozen_statistics: bool = True,
    sync_batch_norm: bool = True,
    optimizer: Literal["adamw", "adam", "sgd", "rmsprop"] | None = None,
    lr: float | None = None,
    weight_decay: float | None = None,
    momentum: float | None = None,
    nesterov: bool = False,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-08,
    rms_smoothing: float = 0.99,
    bias_correction: bool = True,
    parameter_group: str | float | Sequence[str | float] | None = None,
    schedule: str | float | None = None,
    warmup: float = 0.05,
    gamma: float | None = None,
    decay_every: int | None = None,
    milestones: int | Sequence[int] | None = None,
    restarts: int = 0,
    final_lr_share: float = 0,
    validate_every: int | None = None,
    choose: Literal["auto", "last", "best"] = "auto",
    patience: int | None = None,
    ema: float | None = None,
    ema_warmup: bool = True,
    choose_with: Literal["ema", "live"] = "ema",
    average_best: int = 0,
    checkpoint_every: int | None = None,
    checkpoint_minutes: float = 5,
    keep_every: int | None = None,
    log_every: int = 50,
    resamples: int = 1000,
    by: str | float | Sequence[str | float] | None = None,
    device: str | float = "auto",
    precision: Literal["fp32", "mixed", "bf16", "fp16", "auto"] | None = None,
    threads: int | None = None,
    workers: int | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    cache_mb: int | None = None,
    processes: int | None = None,
    world_size: int | None = None,
    rank: int | None = None,
    local_rank: int | None = None,
    coordinator: str | float | None = None,
    collectives: Literal["auto", "gloo", "nccl"] = "auto",
    peer_timeout: float = 60,
    wait_timeout: float = 1800,
    config: AnyPath | None = None,
    image_column: str | float | Sequence[str | float] | None = None,
    label_column: str | float | Sequence[str | float] | None = None,
    separator: str | float | None = None,
    classes: str | float | Sequence[str | float] | None = None,
    class_map: str | float | Sequence[str | float] | None = None,
    root: AnyPath | None = None,
    feature_column: str | float | Sequence[str | float] | None = None,
    weight_column: str | float | None = None,
    label_kind: Literal["auto", "class", "number"] = "auto",
    pool: AnyPath | None = None,
    pool_label: str | float | None = None,
    pool_whole_rows: float = 0.05,
    pool_dropout: float = 0.3,
    model: Literal[
        "resnet18",
        "resnet34",
        "resnet50",
        "resnet101",
        "resnet152",
        "seresnet101",
        "seresnext101_32x4d",
        "densenet121",
        "densenet161",
        "densenet169",
        "efficientnet_b0",
        "convnext_tiny",
        "dinov2_small",
        "auto",
        "series-cnn",
        "edsr-baseline",
        "edsr",
        "mdsr-baseline",
        "mdsr",
        "rcan",
        "rdn",
        "unet-small",
        "unet",
    ]
    | None = None,
    small_stem: bool = False,
    head: Literal["average", "max"] | None = None,
    head_run: int | None = None,
    dropout: float | None = None,
    image_size: int | None = None,
    fit: Literal["stretch", "crop", "pad"] | None = None,
    window: Literal["header", "fixed", "learned", "none"] | None = None,
    window_levels: str | float | Sequence[str | float] | None = None,
    value_range: float | Sequence[float] | None = None,
    normalize: Literal["data", "image", "imagenet", "ultrasound", "none", "auto", "ct", "reference"]
    | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    frames: Literal["all", "first"] = "all",
    channels: int | None = None,
    augment: Literal["none", "light", "reference", "full", "varied"] | None = None,
    no_mirror: bool | None = None,
    method: Literal["train", "probe", "fine-tune"] | None = None,
    fusion: Literal["sum", "htnet"] | None = None,
    calibrate: bool = False,
    raw_features: bool = False,
    text_groups: int = 5,
    focal_gamma: float = 0,
    focal_alpha: float = 1,
    mixup: float = 0,
    ratio: str | float | Sequence[str | float] | None = None,
    one_per_group: bool = False,
    positive: str | float | None = None,
    threshold: str | float | None = None,
    class_weight: str | float | Sequence[str | float] | None = None,
    top_k: int | Sequence[int] | None = None,
    labels: AnyPath | None = None,
    slice_run: AnyPath | None = None,
    slice_config: AnyPath | None = None,
    views: int | None = None,
    masks: AnyPath | None = None,
    mask_suffix: str | float | None = None,
    mask_column: str | float | None = None,
    ignore_label: int | None = None,
    instances: bool = False,
    tolerance: float | None = None,
    dimensions: int | None = None,
    patch: int | Sequence[int] | None = None,
    spacing: float | Sequence[float] | None = None,
    width: int | None = None,
    widest: int | None = None,
    mirror: Literal["auto", "all", "none"] | bool | None = None,
    steps_per_epoch: int | None = None,
    scale: int | Sequence[int] | None = None,
    range: str | float | Sequence[float] | None = None,
    low_res: AnyPath | None = None,
    psnr: Literal["auto", "benchmark", "rgb"] = "auto",
    bicubic_edge: Literal["mirror", "clamp"] = "mirror",
    val_low_res: AnyPath | None = None,
    train_numbers: str | float | None = None,
    val_numbers: str | float | None = None,
    blocks: int | None = None,
    residual_groups: int = 10,
    reduction: int = 16,
    layers: int = 8,
    growth: int = 64,
    residual_scale: float | None = None,
    network_range: float | None = None,
    noise: str | float | None = None,
    val_noise: bool = True,
    sampling: Literal["uniform", "gradient"] = "uniform",
    loss: str | float | None = None,
    normalize_loss: bool = False,
    grey_loss: bool = False,
    branches: int | None = None,
    halve_blocks: bool = True,
    halve_width: bool = False,
    branch_input: Literal["shuffle", "body"] = "shuffle",
    branch_target: Literal["residual", "bilateral", "sum"] = "residual",
    branch_start: Literal["zero", "random"] = "zero",
    joint: bool = False,
    save: Literal["results", "residuals", "branches"]
    | Sequence[Literal["results", "residuals", "branches"]]
    | None = None,
    gain: float | None = None,
    clean: AnyPath | None = None,
    val_clean: AnyPath | None = None,
    blind: bool | None = None,
    spot_share: float = 0.1,
    levels: int = 3,
    head_norm: bool = False,
    bands: int | Sequence[int] | None = None,
    tile_size: int | None = None,
    overlap: int | None = None,
    scales: float | Sequence[float] | None = None,
    aspect: float | None = None,
    upright: bool | None = None,
    whole_size: int | None = None,
    tile_names: Literal["auto", "scale", "size"] = "auto",
    box_frame: Literal["upright", "stored"] = "upright",
    trust_boxes: bool = False,
    legacy_labels: bool = False,
    skip_difficult: bool = False,
    clamp_boxes: bool | None = None,
    min_extent: float | None = None,
    min_cells: float | None = None,
    min_visible: float = 0.6,
    max_boxes: int | None = None,
    nms_iou: float | None = None,
    ap: Literal["voc07", "area"] = "voc07",
    match_iou: float = 0.5,
    count_difficult: bool = False,
    condition: str | float | None = None,
    target: str | float | None = None,
    crop: str | float | None = None,
    first_axis: Literal["auto", "samples", "channels"] = "auto",
    sample_axis: str | float = "auto",
    as_stored: bool = False,
    label_dataset: str | float | None = None,
    label_rule: Literal["auto", "digit", "number", "last-digit", "none"] = "auto",
    label_count: int | None = None,
    multipliers: int | Sequence[int] | None = None,
    attention: int | Sequence[int] | None = None,
    norm_groups: int | None = None,
    objective: Literal["velocity", "noise"] = "velocity",
    noise_schedule: Literal["standard", "heavy-ion"] = "standard",
    noise_steps: int | None = None,
    first_beta: float | None = None,
    last_beta: float | None = None,
    transform: Literal["standardize", "log1p", "none"] = "standardize",
    condition_transform: Literal["auto", "standardize", "log1p", "none"] = "auto",
    samples: int = 4,
    sample_steps: int | None = None,
    grid: AnyPath | None = None,
) -> Result:
    """Trains a model.

    As `fovea train TASK DATA [--val DATA] [--out RUN]`.

    out: The run folder (default: runs/TASK-TIME).
    resume: Carry on if the folder holds this run, and start it otherwise.
    overwrite: Replace the run that the folder holds.
    val: Validation data, in place of a share of DATA.
    val_fraction: The share held out for validation; 0 trains without (default: 0.2).
    test_fraction: The share held out for a final test (default: 0).
    split: A table of `sample` and `subset`, such as a run's split.csv; or nnU-Net's
        splits_final.json.
    split_fold: Which fold of a .json `split` to take (default: 0).
    folds: Cross-validate: train this many models, and score each on the fold that it never saw.
    group_column: The column of patients, whose samples stay on one side of a split (default: a
        usual header, else the DICOM patient, else a path part such as sub-01).
    group_pattern: Finds the patient in a file's path: the first group in brackets, or the whole
        match.
    groups: Look for patients where no option names them (default: on).
    case_table: A table with a row for each file of a folder, for `group_column` and `exclude`.
    twins: Which images are duplicates: near ones too, or only exact copies; auto is near, with a
        higher threshold where all images look alike (default: auto).
    keep_leaks: Score samples although they or their relatives were trained on, as a published
        protocol may.
    exclude: Leave out the samples with this value; folders have the columns image and class.
    skip_unreadable: Leave out, and count, files that are missing or do not decode.
    accept_truncated: Take a truncated JPEG as far as it decodes.
    encoding: Of text files that are not UTF-8, such as windows-1252.
    init: A model, a run, or PyTorch or safetensors weights to start from.
    init_partial: Load what fits of `init`, and list the rest.
    pretrained: Start the backbone from its published weights, fetched from Hugging Face.
    carry_on: Take the epoch and the optimiser's state from the PyTorch checkpoint in `init`.
    finished_epochs: With `carry_on`, the epochs that lie behind (default: from the file).
    minutes: The time for the whole command. It becomes `steps`, which the run stores.
    epochs: Passes over the training data (default: suits the data). For classify: Passes over the
        training data (default: 5 to 30, more for less data; 5 to 10 from trained weights). For
        series: Passes over the training data (default: 24). For segment, superres, denoise: Passes
        over the training data (default: as many as `steps` makes). For detect: Passes over the
        training data (default: about 1,500 steps, but 8 to 100 epochs). For diffusion: Passes over
        the training data (default: as `steps` needs).
    steps: Optimiser steps, in place of `epochs`. For segment: Optimiser steps, in place of `epochs`
        (default: about 10 minutes' worth). For superres: Optimiser steps, in place of `epochs`
        (default: 3000 on a CPU and 30000 on a GPU). For denoise: Optimiser steps, in place of
        `epochs` (default: 4000). For diffusion: Optimiser steps, in place of `epochs` (default:
        2000).
    batch_size: Samples per optimiser step (default: suits the task). For classify: Samples per
        optimiser step (default: 32; 16 for under 256 images). For series: Samples per optimiser
        step (default: a tenth of the training series, from 4 to 16). For segment: Samples per
        optimiser step (default: 2 in 3-D, and 8 in 2-D). For superres: Samples per optimiser step
        (default: 16). For denoise: Samples per optimiser step (default: 8, or 4 in 3-D). For
        detect: Samples per optimiser step (default: 8, or 16 on a GPU). For diffusion: Samples per
        optimiser step (default: 4 to 32, by the size of the fields).
    accumulate: Micro-batches that a batch is cut into, to save memory (default: 1).
    drop_last: Leave out an epoch's short last batch.
    seed: Every random draw follows from it (default: 0).
    clip_norm: Scale the gradient down to at most this norm. For segment: Scale the gradient down to
        at most this norm (default: 12). For denoise: Scale the gradient down to at most this norm
        (default: 1).
    skip_above: Skip a step whose loss is this many times the last epoch's mean. For superres: Skip
        a step whose loss is this many times the last epoch's mean (default: 1e6).
    max_skipped: Give up after this many skipped steps in a row (default: 20).
    freeze: Do not train the parameters that match, as in 'layer1.*'.
    train_only: Freeze all but the parameters that match.
    frozen_statistics: Run frozen parts in evaluation mode, so that their BatchNorm statistics stay
        too (default: on).
    sync_batch_norm: With several processes, take BatchNorm's statistics over the samples of all
        (default: on).
    optimizer: Each equals PyTorch's of that name (default: adamw). For superres: Each equals
        PyTorch's of that name (default: adam).
    lr: The learning rate at its highest (default: 0.001). For classify: The learning rate at its
        highest (default: 0.001, or 0.0005 from trained weights; with sgd, 0.02 and 0.01; less for
        fine-tune and transformers). For segment: The learning rate at its highest (default: 0.003).
        For superres: The learning rate at its highest (default: 0.001, or 0.0002 with `init`, rcan,
        rdn or a `width` above 128). For denoise: The learning rate at its highest (default: 0.002).
    weight_decay: Decoupled for adamw, and added to the gradient for the others (default: 0.01 for
        adamw, else 0).
    momentum: For sgd and rmsprop (default: 0.9 for sgd, else 0).
    nesterov: Nesterov's momentum, for sgd.
    beta1: Adam's decay of the mean gradient (default: 0.9).
    beta2: Adam's decay of the mean square (default: 0.999).
    eps: Added to the divisor by adam, adamw and rmsprop (default: 1e-08).
    rms_smoothing: RMSprop's decay of the mean square (default: 0.99).
    bias_correction: Adam's correction of its early steps (default: on).
    parameter_group: A rate and decay for the parameters that match, as in 'fc.*:lr=0.01,weight-
        decay=0'; the first match counts.
    schedule: constant, step, multistep, exponential, cosine or polynomial; step_200_400 is
        multistep with those milestones (default: cosine).
    warmup: The share of the steps over which the rate rises linearly (default: 0.05).
    gamma: The factor of each decay, or the power of polynomial (default: 0.96 for exponential, 0.9
        for polynomial, else 0.1). For superres: The factor of each decay, or the power of
        polynomial (default: 0.96 for exponential, else 0.5).
    decay_every: Epochs between decays, for step (default: 30). For superres: Epochs between decays,
        for step (default: 200).
    milestones: Epochs after which multistep decays.
    restarts: How often cosine starts again (default: 0).
    final_lr_share: Where cosine or polynomial ends, as a share of `lr` (default: 0).
    validate_every: Epochs between validations; the last step always has one (default: 1). For
        diffusion: Epochs between validations; the last step always has one (default: about every 50
        steps).
    choose: Which epoch gives the model; auto takes the last where the learning rate anneals to
        zero, without `patience` or `average_best`. The best one's score is optimistic (default:
        auto).
    patience: Stop early after this many validations without a new best.
    ema: Keep a moving average of the weights with this decay; 0 is off (default: 0). For diffusion:
        Keep a moving average of the weights with this decay; 0 is off (default: 0.999).
    ema_warmup: Hold the decay under (1 + n) / (10 + n) after n steps, so that the EMA forgets the
        starting weights (default: on).
    choose_with: With `ema`, the weights that become the model (default: ema).
    average_best: At the end, try the mean of the K best epochs' weights; 0 is off (default: 0).
    checkpoint_every: Also save every N steps.
    checkpoint_minutes: The longest time between checkpoints (default: 5).
    keep_every: Keep every Nth epoch's model in epochs/.
    log_every: Steps between progress lines in a pipe (default: 50).
    resamples: Bootstrap draws behind each interval (default: 1000).
    by: Also score each subgroup of this column; Age=50,60 cuts numbers at those points.
    device: auto, cpu, cuda or cuda:N (default: auto).
    precision: mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it
        where it is faster, and is the default for training on a GPU (default: fp32). For classify,
        segment, superres, denoise, detect, diffusion: mixed multiplies in 16 bits, and a run on a
        CPU still scores in fp32; auto takes it where it is faster, and is the default for training
        on a GPU (default: auto).
    threads: Compute threads of each process (default: the cores that are allowed, divided among the
        processes).
    workers: Loader threads; the results do not depend on it (default: suits the machine).
    kernels: Fovea's own CPU kernels and CUDA graphs, or plain LibTorch (default: fast).
    cache_mb: Memory for decoded samples; the rest are decoded on each use (default: 2048, or a
        quarter of the memory if that is less).
    processes: Processes to start on this machine (default: one for each GPU, else 1).
    world_size: Processes that are started from outside, in all (default: from torchrun, mpirun or
        SLURM).
    rank: Which of those this is, from 0.
    local_rank: Which it is on its machine; this picks the GPU.
    coordinator: Where rank 0 listens for the others.
    collectives: What sums the gradients; auto takes NCCL where each process has a GPU of its own
        (default: auto).
    peer_timeout: After this long without a heartbeat from one process, all exit (default: 60).
    wait_timeout: The longest wait for a process that is alive, or has yet to start (default: 1800).
    config: A TOML file with the flags' names as keys; flags beat it.
    image_column: For classify, series: The table's column of image files (default: found by its
        header). For segment: A table's column of images; repeat it for more channels.
    label_column: For classify, series: The column of classes; repeat it for 0/1 columns of several
        labels (default: found by its header).
    separator: For classify, series: What divides several labels in one cell.
    classes: For classify, series: The class names in their order, with commas between (default: the
        sorted names in the training data). For segment: The labels to keep, each a value,
        VALUE=NAME, or a DICOM region's name. All others are background (default: all). For detect:
        The classes in order, or dota-v1.0, dota-v1.5 or dota-v2.0; any other is an error (default:
        those of the data).
    class_map: For classify: Read one label as another, as in B=benign; repeat for more.
    root: For classify, series: Where a table's image paths start (default: the table's folder).
    feature_column: For classify: A column of numbers or text that the model reads beside the image;
        repeat for more.
    weight_column: For classify, series: The column of each sample's loss weight.
    label_kind: For classify: Whether the label is a class, or a number such as an age that is to be
        estimated (default: auto).
    pool: For classify: A table of features and classes without images; each training image gets
        values drawn from the rows of its class.
    pool_label: For classify: The pool's column of classes (default: headed as the images' labels,
        label or class; else the one that is no feature).
    pool_whole_rows: For classify: How often one whole row is drawn, and not each column from a row
        of its own (default: 0.05).
    pool_dropout: For classify: How often a drawn value is dropped (default: 0.3).
    model: For classify: The backbone; auto picks pretrained weights and a `method` to suit the data
        (default: resnet18). For series: The network that reads along a series (default: series-
        cnn). For superres: The network (default: `init`'s, else a baseline, with 4 blocks on a
        CPU). For detect: The backbone (default: resnet18). For diffusion: The U-Net's sizes, unless
        given: a small one for the field, or the full 110 M parameters (default: unet-small).
    small_stem: For classify: Start with a 3x3 convolution and no pooling: finer on tiny images, and
        slower.
    head: For classify: Pool the last map by its average, or by maxima over channel runs (default:
        average; max with learned windows).
    head_run: For classify: How many neighbouring channels share a maximum (default: 8; 4 for
        densenet161).
    dropout: For classify: The dropout before the last layer (default: 0; 0.2 with the max head).
        For diffusion: Inside each residual block (default: 0).
    image_size: For classify: The side of the network's square input (default: suits the images and
        the device). For detect: The longer side of the network's input; a multiple of 4 (default:
        suits the images).
    fit: For classify: How an image becomes square: stretch it, crop the middle 7/8 of its shorter
        side, or pad it (default: stretch; pad for CT; crop with `augment` reference).
    window: For classify: DICOM values: through the header's window, fixed or learned windows, or
        none (default: header; fixed for CT; learned for head CT from trained weights).
    window_levels: For classify: Fixed or learned windows, in Hounsfield units (default: brain,
        blood and bone for head CT; lung, soft tissue and bone for other CT).
    value_range: For classify: The values that count as 0 and 1 in float and signed images (default:
        the extremes of the training images).
    normalize: For classify: Whose mean and standard deviation scale the input: the training data's,
        each image's own, ImageNet's, or those of HTNet's ultrasound (default: data; imagenet for
        ImageNet weights). For segment: ct clips and scales by the training data's foreground, and
        image takes each image's z-score (default: auto). For detect: The network's input: as
        ImageNet's weights expect, or as the paper has it (default: suits the starting weights).
    mean: For classify: In place of `normalize`: a mean, or one per channel.
    std: For classify: The standard deviation that goes with `mean`.
    frames: For classify: Of a clip or a stack: draw a frame for each step and average all in
        prediction, or take the first (default: all).
    channels: For classify: The channels that the network reads (default: 3, unless the images are
        neither grey nor RGB). For superres: 1 turns RGB into luma, and 3 repeats grey (default:
        `init`'s, else the images').
    augment: For classify: light: a crop and a mirror; reference: the published list for ultrasound,
        or for CT with fixed or learned windows (default: light). For series: light and reference
        leave out one stored view of each slice, at random; none does not (default: light). For
        segment: Turns, zooms, mirrors, noise, blur and changes of intensity (default: full). For
        superres: light and reference both mirror and transpose (default: light). For denoise:
        Mirror and transpose the patches (default: light). For detect: light: both mirrors; varied:
        also shifts, zooms, brightness and contrast; reference: the paper's, with turns and swapped
        colours (default: varied). For diffusion: Fields are never augmented, as a mirror may change
        their physics (default: none).
    no_mirror: For classify: Never mirror, as where left and right matter (default: on if the class
        names say left and right).
    method: For classify: train: all weights; probe: a regularised last layer on frozen features;
        fine-tune: that, and then all weights gently, kept if inner validation gains (default:
        train; with `model` auto, by the number of cases).
    fusion: For classify: How feature columns join the image: as a linear model whose logits are
        added, or through HTNet's branch (default: sum; htnet where `pool`, `init` or another option
        is about that branch).
    calibrate: For classify: Fit the probabilities to inner validation data, as a chosen `threshold`
        does too.
    raw_features: For classify: Feed numeric feature columns as they are, and not as z-scores.
    text_groups: For classify: How many groups must share a feature column's text for the model file
        to hold it (default: 5).
    focal_gamma: For classify: Above 0, use the focal loss; 2 is usual (default: 0).
    focal_alpha: For classify: The focal loss's factor (default: 1).
    mixup: For classify: Above 0, mix pairs of samples by Beta(X, X); 0.4 is usual (default: 0).
    ratio: For classify: How often an epoch holds each sample of a class; 'none' means no positive
        label.
    one_per_group: For classify: Draw one random image of each patient per epoch and ratio.
    positive: For classify, series: The class that sensitivity and specificity describe (default: of
        two, the one not named normal, benign or the like; else the mean over classes).
    threshold: For classify, series: The probability from which a label, or the positive of two
        classes, is called. Training a classifier can choose it: youden, sensitivity=0.9 or
        specificity=0.9 (default: 0.5). For detect: Keep boxes that score above this (default: 0.1).
    class_weight: For classify, series: A class's weight in the loss, and a label's in the multi-
        label log loss (default: 1, but 2 for 'any' among the six head-CT labels).
    top_k: For classify, series: Also report top-k accuracy, for each k below the class count
        (default: 2,5).
    labels: For series: The table of each slice's labels, long or wide.
    slice_run: For series: A run of classify on that table, whose split and folds are kept (default:
        trained first, into `out` with -slices after it).
    slice_config: For series: The settings for that, as for `train classify `config``.
    views: For series: How many of a slice's stored views a training step sees (default: as
        `augment` says).
    masks: For segment: The folder of the masks, if it is not in DATA.
    mask_suffix: For segment: What follows an image's stem in its mask's, such as _1stHO.
    mask_column: For segment: A table's column of masks.
    ignore_label: For segment: The value of pixels that were not labelled, which count in no loss or
        score.
    instances: For segment: The masks number objects, which are to be told apart.
    tolerance: For segment: For nsd: how far apart two surfaces may be, in millimetres, or in pixels
        where the files give no size (default: 1 mm in a patient, and else one pixel).
    dimensions: For segment: 2 takes a volume slice by slice (default: 3 from 8 slices on). For
        denoise: 2 takes a stack page by page (default: 3 for volumes of 8 slices or more).
    patch: For segment: The sides of what the network sees at once, slices first, or one for all
        (default: suits the data and the time). For superres: The side of an HR patch; with several
        scales, of an LR patch (default: 24 LR pixels on a CPU and 48 on a GPU). For denoise: The
        side of a patch; in 3-D it has half as many slices (default: 64 in 2-D and 32 in 3-D, as far
        as the images allow).
    spacing: For segment: The voxel that scans are resampled to, in the same order (default: the
        median, or coarser for large scans of thick regions).
    width: For segment: The channels of the first stage (default: suits the time). For superres:
        Feature channels (default: the model's). For denoise: The channels of the first level
        (default: 24 in 2-D, and 16 in 3-D). For diffusion: Channels at the first level (default:
        32, or 128 for unet).
    widest: For segment: Widths double up to this, and to 320 in 3-D and 512 in 2-D at most
        (default: 8 times `width`).
    mirror: For segment: auto mirrors a patient left to right, and other images along every axis.
        Left and right stay if labels name them (default: auto). For detect: Let the augmentation
        mirror images (default: on, unless class names say left and right).
    steps_per_epoch: For segment: Steps between validations (default: 250 to 2000, by the cost of
        validation). For superres: The length of an epoch (default: 100 to 1000, by the cost of
        validation). For denoise: Steps between validations (default: 500).
    scale: For superres: The factor to enlarge by; several, as in 2,3,4, for MDSR (default:
        `init`'s, or 2,3,4 for MDSR, else what the files show, else 2).
    range: For superres: The value of white, and the PSNR peak; auto takes a model's own, else the
        least power of two that holds the data (default: auto). For denoise: The peak of PSNR and
        SSIM (default: the least power of two that holds each clean image). For detect: The values
        of black and white in images of more than 8 bits (default: those of the training images).
    low_res: For superres: A folder of measured LR images, named like the HR ones; without it they
        are made by bicubic.
    psnr: For superres: benchmark scores luma inside a border of the scale, and rgb all channels
        inside a border of the scale plus 6; auto takes benchmark for Set5 and its kin (default:
        auto).
    bicubic_edge: For superres: What bicubic takes to lie outside the image (default: mirror).
    val_low_res: For superres: As `low_res`, for the images of `val`.
    train_numbers: For superres: Train on the images with these numbers (default: 1-800 for DIV2K).
    val_numbers: For superres: Validate on the images with these numbers (default: 801-810 for
        DIV2K).
    blocks: For superres: Residual blocks; in rcan, those of a group (default: the model's). For
        diffusion: Residual blocks for each level (default: 1, or 2 for unet).
    residual_groups: For superres: rcan's groups of blocks (default: 10).
    reduction: For superres: By how much rcan's attention narrows the channels (default: 16).
    layers: For superres: The convolutions in a block of rdn (default: 8).
    growth: For superres: The channels that each of those adds (default: 64).
    residual_scale: For superres: Multiplies each block's correction (default: 0.1 for edsr, else
        1).
    network_range: For superres: The value of white inside the network, which EDSR's code calls
        rgb_range (default: `init`'s, else 255).
    noise: For superres: G5 adds Gaussian noise of standard deviation 5, in the files' own levels,
        to LR images (default: none).
    val_noise: For superres: Validation and test images get `noise` too (default: on).
    sampling: For superres: Place patches anywhere, or pick from a grid by their squared gradient
        (default: uniform).
    loss: For superres: A weighted sum of L1, MSE, Charbonnier, GradL2, WeightedMSE, SSIM and MS-
        SSIM, as in '1*L1+0.01*MSE' (default: 1*L1).
    normalize_loss: For superres: Compute the loss on values in 0..1.
    grey_loss: For superres: Compute the loss of RGB images on their grey values.
    branches: For superres: Branches after the master; one more than `init` has adds a branch, which
        alone learns (default: as `init` has).
    halve_blocks: For superres: Each branch has half the blocks of the last (default: on).
    halve_width: For superres: Each branch has half the width of the last.
    branch_input: For superres: Branch n reads the master's n-th pixel shuffle, or all read its body
        (default: shuffle).
    branch_target: For superres: The newest branch learns HR minus the earlier ones, or that after a
        bilateral filter on both; or the sum of all learns HR (default: residual).
    branch_start: For superres: A new branch's last convolution starts at zero, so that the score
        starts at the master's, or at random as published (default: zero).
    joint: For superres: The master and the earlier branches learn too.
    save: For superres: Images to write for each scored or enlarged image.
    gain: For superres: Multiplies residual and branch images, so that they compare (default: each
        is stretched).
    clean: For denoise: A folder of clean images, named like the noisy ones.
    val_clean: For denoise: As `clean`, for the images of `val`.
    blind: For denoise: Learn from the noisy images alone, so that clean ones only score (default:
        on without clean images).
    spot_share: For denoise: The share of pixels that are hidden, and learnt (default: 0.1).
    levels: For denoise: The U-Net's sizes, each half of the last (default: 3).
    head_norm: For detect: Put a BatchNorm in each head, which steadies small batches.
    bands: For detect: One or three channels to show as grey or as red, green and blue, counted from
        1.
    tile_size: For detect: Side of a tile in pixels; 0 takes images whole (default: suits the
        images).
    overlap: For detect: Pixels that neighbouring tiles share (default: suits the images).
    scales: For detect: Factors by which a scene is rescaled before tiling (default: suits the
        images).
    aspect: For detect: The input's width over its height; an image that does not fit it gets a
        square (default: that of the images).
    upright: For detect: Predict only upright boxes (default: on if all labelled boxes are upright).
    whole_size: For detect: The longer side of the images that are taken whole; one of over twice
        that is cut into tiles of this size (default: suits the images).
    tile_names: For detect: What the first number of a name like P0001__1__0___500 is; auto takes it
        as the scale if that is plausible (default: auto).
    box_frame: For detect: Whether boxes were drawn on the image turned upright by its EXIF tag, or
        as stored (default: upright).
    trust_boxes: For detect: Take boxes as they are, although they seem to be made for images of
        another size.
    legacy_labels: For detect: Read labels as 0.1.0 did: keep repeated boxes, take DOTA's oldest,
        and prefer a YAML file's own folder to its path.
    skip_difficult: For detect: Do not train on difficult objects, nor on the fragments that tiling
        leaves.
    clamp_boxes: For detect: Train with corners that stick out of the image moved onto its edge
        (default: on with `augment` reference).
    min_extent: For detect: Train only on objects whose upright extent exceeds this many pixels both
        ways (default: 0, or 10 with `augment` reference).
    min_cells: For detect: Train only on objects with a side of this many cells, each 4 pixels of
        the input (default: 0, or 3 with `augment` reference).
    min_visible: For detect: Train on an object that the frame cuts only if its IoU with the whole
        exceeds this (default: 0.6).
    max_boxes: For detect: The most boxes to take from one image or tile (default: all).
    nms_iou: For detect: Discard a box whose IoU with a better one of its class exceeds this
        (default: above the overlaps of the labelled boxes, and at least 0.1).
    ap: For detect: Average precision at 11 recalls, or as the area under the curve (default:
        voc07).
    match_iou: For detect: A box finds an object if their IoU exceeds this (default: 0.5).
    count_difficult: For detect: Score difficult objects like any other, as the DOTA-v1.5 kit does.
    condition: For diffusion: The data set that the network is given, or several, as in a,b
        (default: IC, or x beside y).
    target: For diffusion: The data set that it learns to draw, or several, as in u,v,p (default:
        chSpec, or y beside x).
    crop: For diffusion: The window of the condition, and of a target of another size than the
        window: none, a central square's side, or FIRST:END for rows and columns, from 0 and without
        END (default: none).
    first_axis: For diffusion: What the first of three axes holds; auto takes samples in a single
        file (default: auto).
    sample_axis: For diffusion: The axis that counts the samples, in MATLAB's order for its files:
        first, last, a number from 0, or none; auto takes the first, and for MATLAB what the shapes
        show (default: auto).
    as_stored: For diffusion: Take axes and values as HDF5 stores them: no MATLAB order, packing or
        fill values.
    label_dataset: For diffusion: The HDF5 data set with the labels, from 0.
    label_rule: For diffusion: Without that, the label that a file's name ends in: one digit, a
        number, the last digit of a number, or none; auto takes a digit from names like event17_2.h5
        (default: auto).
    label_count: For diffusion: The number of classes (default: 3 for labels in names, else as the
        data show).
    multipliers: For diffusion: Each level's width, in multiples of `width`; each level halves the
        sides (default: 1,2,2... down to a side of 8, or 1,1,2,2,4,4 for unet).
    attention: For diffusion: The levels with attention, by their longer side; 0 leaves only the
        middle's (default: 0, or 16 for unet).
    norm_groups: For diffusion: The groups of each GroupNorm (default: 32, or the most that divide
        both 32 and the width).
    objective: For diffusion: What the network predicts (default: velocity).
    noise_schedule: For diffusion: 1,000 steps from 1e-4 to 0.02, or 4,000 from 5e-5 to 0.01
        (default: standard).
    noise_steps: For diffusion: The length of the noise schedule (default: the schedule's).
    first_beta: For diffusion: The variance of its first step (default: the schedule's).
    last_beta: For diffusion: The variance of its last step (default: the schedule's).
    transform: For diffusion: For the target, and undone after sampling: zero mean and unit standard
        deviation in each channel, that after log(1 + value), or nothing (default: standardize).
    condition_transform: For diffusion: The same for the condition; auto standardises it, along with
        the target, if its root mean square is outside 0.1 to 10 (default: auto).
    samples: For diffusion: Samples for each condition (default: 4).
    sample_steps: For diffusion: The times that the sampler visits (default: 15, or 100 for ddim).
    grid: For diffusion: The momentum grid of the target, for the model to keep.
    """
    raise NotImplementedError


@command
def resume(
    run: AnyPath,
    *,
    epochs: int | None = None,
    steps: int | None = None,
    checkpoint_every: int | None = None,
    checkpoint_minutes: float = 5,
    keep_every: int | None = None,
    log_every: int = 50,
    encoding: str | float | None = None,
    device: str | float = "auto",
    precision: Literal["fp32", "mixed", "bf16", "fp16", "auto"] = "fp32",
    threads: int | None = None,
    workers: int | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    cache_mb: int | None = None,
    processes: int | None = None,
    world_size: int | None = None,
    rank: int | None = None,
    local_rank: int | None = None,
    coordinator: str | float | None = None,
    collectives: Literal["auto", "gloo", "nccl"] = "auto",
    peer_timeout: float = 60,
    wait_timeout: float = 1800,
    config: AnyPath | None = None,
) -> Result:
    """Carries on from a run's newest whole checkpoint.

    As `fovea resume RUN`.

    epochs: Passes over the training data (default: the run's).
    steps: Optimiser steps, in place of `epochs` (default: the run's).
    checkpoint_every: Also save every N steps.
    checkpoint_minutes: The longest time between checkpoints (default: 5).
    keep_every: Keep every Nth epoch's model in epochs/.
    log_every: Steps between progress lines in a pipe (default: 50).
    encoding: Of text files that are not UTF-8, such as windows-1252.
    device: auto, cpu, cuda or cuda:N (default: auto).
    precision: mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it
        where it is faster, and is the default for training on a GPU (default: fp32).
    threads: Compute threads of each process (default: the cores that are allowed, divided among the
        processes).
    workers: Loader threads; the results do not depend on it (default: suits the machine).
    kernels: Fovea's own CPU kernels and CUDA graphs, or plain LibTorch (default: fast).
    cache_mb: Memory for decoded samples; the rest are decoded on each use (default: 2048, or a
        quarter of the memory if that is less).
    processes: Processes to start on this machine (default: one for each GPU, else 1).
    world_size: Processes that are started from outside, in all (default: from torchrun, mpirun or
        SLURM).
    rank: Which of those this is, from 0.
    local_rank: Which it is on its machine; this picks the GPU.
    coordinator: Where rank 0 listens for the others.
    collectives: What sums the gradients; auto takes NCCL where each process has a GPU of its own
        (default: auto).
    peer_timeout: After this long without a heartbeat from one process, all exit (default: 60).
    wait_timeout: The longest wait for a process that is alive, or has yet to start (default: 1800).
    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError


@command
def eval(
    model: AnyPath,
    data: AnyPath | None = None,
    *,
    subset: Literal["val", "test", "train", "all"] | None = None,
    exclude: str | float | Sequence[str | float] | None = None,
    skip_unreadable: bool = False,
    accept_truncated: bool = False,
    encoding: str | float | None = None,
    group_column: str | float | None = None,
    group_pattern: str | float | None = None,
    groups: bool = True,
    case_table: AnyPath | None = None,
    twins: Literal["auto", "near", "exact"] = "auto",
    keep_leaks: bool = False,
    out: AnyPath | None = None,
    overwrite: bool = False,
    resamples: int = 1000,
    by: str | float | Sequence[str | float] | None = None,
    with_: AnyPath | Sequence[AnyPath] | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str | float = "auto",
    precision: Literal["fp32", "mixed", "bf16", "fp16", "auto"] = "fp32",
    threads: int | None = None,
    workers: int | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    cache_mb: int | None = None,
    processes: int | None = None,
    world_size: int | None = None,
    rank: int | None = None,
    local_rank: int | None = None,
    coordinator: str | float | None = None,
    collectives: Literal["auto", "gloo", "nccl"] = "auto",
    peer_timeout: float = 60,
    wait_timeout: float = 1800,
    config: AnyPath | None = None,
    image_column: str | float | Sequence[str | float] | None = None,
    label_column: str | float | Sequence[str | float] | None = None,
    separator: str | float | None = None,
    classes: str | float | Sequence[str | float] | None = None,
    class_map: str | float | Sequence[str | float] | None = None,
    root: AnyPath | None = None,
    feature_column: str | float | Sequence[str | float] | None = None,
    weight_column: str | float | None = None,
    positive: str | float | None = None,
    threshold: str | float | None = None,
    class_weight: str | float | Sequence[str | float] | None = None,
    top_k: int | Sequence[int] | None = None,
    views: int | None = None,
    labels: AnyPath | None = None,
    masks: AnyPath | None = None,
    mask_suffix: str | float | None = None,
    mask_column: str | float | None = None,
    ignore_label: int | None = None,
    instances: bool = False,
    tolerance: float | None = None,
    scale: int | Sequence[int] | None = None,
    range: str | float | Sequence[float] | None = None,
    low_res: AnyPath | None = None,
    psnr: Literal["auto", "benchmark", "rgb"] = "auto",
    bicubic_edge: Literal["mirror", "clamp"] = "mirror",
    numbers: str | float | None = None,
    noise: str | float | None = None,
    self_ensemble: bool = False,
    tile_size: int | None = None,
    overlap: int | None = None,
    chop: bool = False,
    save: Literal["results", "residuals", "branches"]
    | Sequence[Literal["results", "residuals", "branches"]]
    | None = None,
    gain: float | None = None,
    save_to: AnyPath | None = None,
    clean: AnyPath | None = None,
    image_size: int | None = None,
    bands: int | Sequence[int] | None = None,
    scales: float | Sequence[float] | None = None,
    resize: Literal["fit", "stretch"] | None = None,
    box_frame: Literal["upright", "stored"] = "upright",
    trust_boxes: bool = False,
    legacy_labels: bool = False,
    max_boxes: int | None = None,
    nms_iou: float | None = None,
    ap: Literal["voc07", "area"] = "voc07",
    match_iou: float = 0.5,
    count_difficult: bool = False,
    condition: str | float | None = None,
    target: str | float | None = None,
    crop: str | float | None = None,
    first_axis: Literal["auto", "samples", "channels"] = "auto",
    sample_axis: str | float = "auto",
    as_stored: bool = False,
    label_dataset: str | float | None = None,
    label_rule: Literal["auto", "digit", "number", "last-digit", "none"] = "auto",
    label: int | None = None,
    samples: int = 4,
    sample_steps: int | None = None,
    sampler: Literal["dpm", "ddim", "ancestral"] | None = None,
    sample_spacing: Literal["trailing", "leading"] = "trailing",
    eta: float = 0,
    resample: bool = True,
    grid: AnyPath | None = None,
    pt_range: float | Sequence[float] | None = None,
) -> Result:
    """Scores a model; `out` adds a report, and `subset` may stand for DATA.

    As `fovea eval MODEL DATA`.

    subset: Score that part of DATA, or without DATA of the run's own data (default: of data with a
        split: test, else val).
    exclude: Leave out the samples with this value; folders have the columns image and class.
    skip_unreadable: Leave out, and count, files that are missing or do not decode.
    accept_truncated: Take a truncated JPEG as far as it decodes.
    encoding: Of text files that are not UTF-8, such as windows-1252.
    group_column: The column of patients, whose samples stay on one side of a split (default: a
        usual header, else the DICOM patient, else a path part such as sub-01).
    group_pattern: Finds the patient in a file's path: the first group in brackets, or the whole
        match.
    groups: Look for patients where no option names them (default: on).
    case_table: A table with a row for each file of a folder, for `group_column` and `exclude`.
    twins: Which images are duplicates: near ones too, or only exact copies; auto is near, with a
        higher threshold where all images look alike (default: auto).
    keep_leaks: Score samples although they or their relatives were trained on, as a published
        protocol may.
    out: Also write the predictions and a report, into this folder.
    overwrite: Replace what an earlier `out` wrote there.
    resamples: Bootstrap draws behind each interval (default: 1000).
    by: Also score each subgroup of this column; Age=50,60 cuts numbers at those points.
    with_: Another model, which joins an ensemble.
    batch_size: Samples per forward pass (default: suits the task).
    seed: Every random draw follows from it (default: 0).
    device: auto, cpu, cuda or cuda:N (default: auto).
    precision: mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it
        where it is faster, and is the default for training on a GPU (default: fp32).
    threads: Compute threads of each process (default: the cores that are allowed, divided among the
        processes).
    workers: Loader threads; the results do not depend on it (default: suits the machine).
    kernels: Fovea's own CPU kernels and CUDA graphs, or plain LibTorch (default: fast).
    cache_mb: Memory for decoded samples; the rest are decoded on each use (default: 2048, or a
        quarter of the memory if that is less).
    processes: Processes to start on this machine (default: one for each GPU, else 1).
    world_size: Processes that are started from outside, in all (default: from torchrun, mpirun or
        SLURM).
    rank: Which of those this is, from 0.
    local_rank: Which it is on its machine; this picks the GPU.
    coordinator: Where rank 0 listens for the others.
    collectives: What sums the gradients; auto takes NCCL where each process has a GPU of its own
        (default: auto).
    peer_timeout: After this long without a heartbeat from one process, all exit (default: 60).
    wait_timeout: The longest wait for a process that is alive, or has yet to start (default: 1800).
    config: A TOML file with the flags' names as keys; flags beat it.
    image_column: For classify, series: The table's column of image files (default: found by its
        header). For segment: A table's column of images; repeat it for more channels.
    label_column: For classify, series: The column of classes; repeat it for 0/1 columns of several
        labels (default: found by its header).
    separator: For classify, series: What divides several labels in one cell.
    classes: For classify, series: The class names in their order, with commas between (default: the
        sorted names in the training data). For segment: The labels to keep, each a value,
        VALUE=NAME, or a DICOM region's name. All others are background (default: all).
    class_map: For classify: Read one label as another, as in B=benign; repeat for more.
    root: For classify, series: Where a table's image paths start (default: the table's folder).
    feature_column: For classify: A column of numbers or text that the model reads beside the image;
        repeat for more.
    weight_column: For classify, series: The column of each sample's loss weight.
    positive: For classify, series: The class that sensitivity and specificity describe (default: of
        two, the one not named normal, benign or the like; else the mean over classes).
    threshold: For classify, series: The probability from which a label, or the positive of two
        classes, is called. Training a classifier can choose it: youden, sensitivity=0.9 or
        specificity=0.9 (default: 0.5). For detect: Keep boxes that score above this (default: 0.1).
    class_weight: For classify, series: A class's weight in the loss, and a label's in the multi-
        label log loss (default: 1, but 2 for 'any' among the six head-CT labels).
    top_k: For classify, series: Also report top-k accuracy, for each k below the class count
        (default: 2,5).
    views: For classify: Test-time augmentation: average over the plain image and augmented ones,
        this many in all (default: 1). For series: How many views of each slice the series model
        reads (default: as many as its training features had). For segment: Test-time augmentation:
        average over this many mirrored views, as far as training mirrored (default: 1). For
        denoise: Test-time augmentation: average over this many mirrored and transposed views
        (default: 1).
    labels: For series: The table of each slice's labels, long or wide.
    masks: For segment: The folder of the masks, if it is not in DATA.
    mask_suffix: For segment: What follows an image's stem in its mask's, such as _1stHO.
    mask_column: For segment: A table's column of masks.
    ignore_label: For segment: The value of pixels that were not labelled, which count in no loss or
        score.
    instances: For segment: The masks number objects, which are to be told apart.
    tolerance: For segment: For nsd: how far apart two surfaces may be, in millimetres, or in pixels
        where the files give no size (default: 1 mm in a patient, and else one pixel).
    scale: For superres: The factor to enlarge by; several, as in 2,3,4, for MDSR (default: the
        model's).
    range: For superres: The value of white, and the PSNR peak; auto takes a model's own, else the
        least power of two that holds the data (default: auto). For denoise: The peak of PSNR and
        SSIM (default: the least power of two that holds each clean image). For detect: The values
        of black and white in images of more than 8 bits (default: those of the training images).
    low_res: For superres: A folder of measured LR images, named like the HR ones; without it they
        are made by bicubic.
    psnr: For superres: benchmark scores luma inside a border of the scale, and rgb all channels
        inside a border of the scale plus 6; auto takes benchmark for Set5 and its kin (default:
        auto).
    bicubic_edge: For superres: What bicubic takes to lie outside the image (default: mirror).
    numbers: For superres: Score only the images with these numbers, as in 801-900.
    noise: For superres: G5 adds the noise of training's `noise` G5 to the LR images, for the
        baseline too (default: the run's with `subset`, else none).
    self_ensemble: For superres: Average over the 8 mirrored and transposed views, at 8 times the
        cost.
    tile_size: For superres: The LR pixels that a tile keeps along a side (default: suits the
        model). For detect: Side of a tile in pixels; 0 takes images whole (default: as the model
        was trained).
    overlap: For superres: The LR pixels that a tile reads beyond those it keeps (default: the
        network's reach, so that tiles equal a whole pass). For detect: Pixels that neighbouring
        tiles share (default: as the model was trained).
    chop: For superres: Use EDSR's four corner tiles, which hold the whole image in memory; it
        published with `overlap` 10.
    save: For superres: Images to write for each scored or enlarged image.
    gain: For superres: Multiplies residual and branch images, so that they compare (default: each
        is stretched).
    save_to: For superres: A new or empty folder for scores.csv, with each image's scores, and for
        `save`.
    clean: For denoise: A folder of clean images, named like the noisy ones.
    image_size: For detect: The longer side of the network's input; a multiple of 4 (default: as the
        model was trained).
    bands: For detect: One or three channels to show as grey or as red, green and blue, counted from
        1.
    scales: For detect: Factors by which a scene is rescaled before tiling (default: as the model
        was trained).
    resize: For detect: Keep an image's shape and pad it with black, or stretch it over the input
        (default: as the model was trained).
    box_frame: For detect: Whether boxes were drawn on the image turned upright by its EXIF tag, or
        as stored (default: upright).
    trust_boxes: For detect: Take boxes as they are, although they seem to be made for images of
        another size.
    legacy_labels: For detect: Read labels as 0.1.0 did: keep repeated boxes, take DOTA's oldest,
        and prefer a YAML file's own folder to its path.
    max_boxes: For detect: The most boxes to take from one image or tile (default: all).
    nms_iou: For detect: Discard a box whose IoU with a better one of its class exceeds this
        (default: as the model was trained).
    ap: For detect: Average precision at 11 recalls, or as the area under the curve (default:
        voc07).
    match_iou: For detect: A box finds an object if their IoU exceeds this (default: 0.5).
    count_difficult: For detect: Score difficult objects like any other, as the DOTA-v1.5 kit does.
    condition: For diffusion: The data set that the network is given, or several, as in a,b
        (default: the model's).
    target: For diffusion: The data set that it learns to draw, or several, as in u,v,p (default:
        the model's).
    crop: For diffusion: The window of the condition, and of a target of another size than the
        window: none, a central square's side, or FIRST:END for rows and columns, from 0 and without
        END (default: the model's).
    first_axis: For diffusion: What the first of three axes holds; auto takes samples in a single
        file (default: auto).
    sample_axis: For diffusion: The axis that counts the samples, in MATLAB's order for its files:
        first, last, a number from 0, or none; auto takes the first, and for MATLAB what the shapes
        show (default: auto).
    as_stored: For diffusion: Take axes and values as HDF5 stores them: no MATLAB order, packing or
        fill values.
    label_dataset: For diffusion: The HDF5 data set with the labels, from 0.
    label_rule: For diffusion: Without that, the label that a file's name ends in: one digit, a
        number, the last digit of a number, or none; auto takes a digit from names like event17_2.h5
        (default: auto).
    label: For diffusion: Draw every sample with this label, and read none.
    samples: For diffusion: Samples for each condition (default: 4).
    sample_steps: For diffusion: The times that the sampler visits (default: 15, or 100 for ddim).
    sampler: For diffusion: A second-order solver, DDIM, or the ancestral sampler over every noise
        step (default: dpm, or ddim with `eta` or `sample_spacing`).
    sample_spacing: For diffusion: DDIM's times: in even steps down from the last, or every (noise
        steps / N)th up from 0 (default: trailing).
    eta: For diffusion: DDIM's fresh noise at each step (default: 0).
    resample: For diffusion: Fields of another size show the same region, and go through the model's
        grid; off, they show more or less of it (default: on).
    grid: For diffusion: The momentum grid of the target, which adds the physics observables.
    pt_range: For diffusion: Only cells with a pT from the first to below the second count in the
        observables.
    """
    raise NotImplementedError


@command
def predict(
    model: AnyPath,
    *inputs: AnyPath | Sequence[AnyPath],
    out: AnyPath | None = None,
    overwrite: bool = False,
    exclude: str | float | Sequence[str | float] | None = None,
    skip_unreadable: bool = False,
    accept_truncated: bool = False,
    encoding: str | float | None = None,
    with_: AnyPath | Sequence[AnyPath] | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str | float = "auto",
    precision: Literal["fp32", "mixed", "bf16", "fp16", "auto"] = "fp32",
    threads: int | None = None,
    workers: int | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    cache_mb: int | None = None,
    processes: int | None = None,
    world_size: int | None = None,
    rank: int | None = None,
    local_rank: int | None = None,
    coordinator: str | float | None = None,
    collectives: Literal["auto", "gloo", "nccl"] = "auto",
    peer_timeout: float = 60,
    wait_timeout: float = 1800,
    config: AnyPath | None = None,
    views: int | None = None,
    format: Literal["wide", "long"] = "wide",
    features: bool = False,
    explain: AnyPath | None = None,
    explain_class: str | float | None = None,
    image_column: str | float | Sequence[str | float] | None = None,
    feature_column: str | float | Sequence[str | float] | None = None,
    root: AnyPath | None = None,
    probabilities: bool = False,
    draw: AnyPath | None = None,
    scale: int | Sequence[int] | None = None,
    range: str | float | Sequence[float] | None = None,
    bicubic_edge: Literal["mirror", "clamp"] = "mirror",
    self_ensemble: bool = False,
    tile_size: int | None = None,
    overlap: int | None = None,
    chop: bool = False,
    save: Literal["branches"] | Sequence[Literal["branches"]] | None = None,
    gain: float | None = None,
    image_size: int | None = None,
    bands: int | Sequence[int] | None = None,
    scales: float | Sequence[float] | None = None,
    resize: Literal["fit", "stretch"] | None = None,
    threshold: float | None = None,
    max_boxes: int | None = None,
    nms_iou: float | None = None,
    merge: bool = False,
    tile_names: Literal["auto", "scale", "size"] = "auto",
    condition: str | float | None = None,
    crop: str | float | None = None,
    first_axis: Literal["auto", "samples", "channels"] = "auto",
    sample_axis: str | float = "auto",
    as_stored: bool = False,
    label_dataset: str | float | None = None,
    label_rule: Literal["auto", "digit", "number", "last-digit", "none"] = "auto",
    label: int | None = None,
    samples: int = 4,
    sample_steps: int | None = None,
    sampler: Literal["dpm", "ddim", "ancestral"] | None = None,
    sample_spacing: Literal["trailing", "leading"] = "trailing",
    eta: float = 0,
    resample: bool = True,
    shard: str | float | None = None,
) -> Result:
    """Writes a model's predictions.

    As `fovea predict MODEL INPUT... --out PATH`.

    out: The file or folder to write.
    overwrite: Replace what is there.
    exclude: Leave out the samples with this value; folders have the columns image and class.
    skip_unreadable: Leave out, and count, files that are missing or do not decode.
    accept_truncated: Take a truncated JPEG as far as it decodes.
    encoding: Of text files that are not UTF-8, such as windows-1252.
    with_: Another model, which joins an ensemble.
    batch_size: Samples per forward pass (default: suits the task).
    seed: Every random draw follows from it (default: 0).
    device: auto, cpu, cuda or cuda:N (default: auto).
    precision: mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it
        where it is faster, and is the default for training on a GPU (default: fp32).
    threads: Compute threads of each process (default: the cores that are allowed, divided among the
        processes).
    workers: Loader threads; the results do not depend on it (default: suits the machine).
    kernels: Fovea's own CPU kernels and CUDA graphs, or plain LibTorch (default: fast).
    cache_mb: Memory for decoded samples; the rest are decoded on each use (default: 2048, or a
        quarter of the memory if that is less).
    processes: Processes to start on this machine (default: one for each GPU, else 1).
    world_size: Processes that are started from outside, in all (default: from torchrun, mpirun or
        SLURM).
    rank: Which of those this is, from 0.
    local_rank: Which it is on its machine; this picks the GPU.
    coordinator: Where rank 0 listens for the others.
    collectives: What sums the gradients; auto takes NCCL where each process has a GPU of its own
        (default: auto).
    peer_timeout: After this long without a heartbeat from one process, all exit (default: 60).
    wait_timeout: The longest wait for a process that is alive, or has yet to start (default: 1800).
    config: A TOML file with the flags' names as keys; flags beat it.
    views: For classify: Test-time augmentation: average over the plain image and augmented ones,
        this many in all (default: 1). For series: How many views of each slice the series model
        reads (default: as many as its training features had). For segment: Test-time augmentation:
        average over this many mirrored views, as far as training mirrored (default: 1). For
        denoise: Test-time augmentation: average over this many mirrored and transposed views
        (default: 1).
    format: For classify, series: wide: a row per image; long: a row per image and class, as ID and
        Label (default: wide).
    features: For classify: Write each view's pooled features to an HDF5 file, for `fovea train
        series`.
    explain: For classify: Also draw Grad-CAM on each image, into this folder.
    explain_class: For classify: The class that Grad-CAM explains (default: the predicted class, or
        the most probable label).
    image_column: For classify: The column of image files (default: as in training, else found by
        its header). For series: A table's column of image files (default: found by its header). For
        segment: A table's column of images; repeat it for more channels.
    feature_column: For classify: The model's feature columns in their order, where this table heads
        them differently.
    root: For classify, series: Where a table's image paths start (default: the table's folder).
    probabilities: For segment: Also write each class's probability.
    draw: For segment: A folder for pictures of the outlines. For detect: A folder for copies of the
        images with their boxes drawn.
    scale: For superres: The factor to enlarge by (default: the model's).
    range: For superres: The value of white, and the PSNR peak; auto takes a model's own, else the
        least power of two that holds the data (default: auto). For detect: The values of black and
        white in images of more than 8 bits (default: those of the training images).
    bicubic_edge: For superres: What bicubic takes to lie outside the image (default: mirror).
    self_ensemble: For superres: Average over the 8 mirrored and transposed views, at 8 times the
        cost.
    tile_size: For superres: The LR pixels that a tile keeps along a side (default: suits the
        model). For detect: Side of a tile in pixels; 0 takes images whole (default: as the model
        was trained).
    overlap: For superres: The LR pixels that a tile reads beyond those it keeps (default: the
        network's reach, so that tiles equal a whole pass). For detect: Pixels that neighbouring
        tiles share (default: as the model was trained).
    chop: For superres: Use EDSR's four corner tiles, which hold the whole image in memory; it
        published with `overlap` 10.
    save: For superres: Images to write for each scored or enlarged image.
    gain: For superres: Multiplies residual and branch images, so that they compare (default: each
        is stretched).
    image_size: For detect: The longer side of the network's input; a multiple of 4 (default: as the
        model was trained).
    bands: For detect: One or three channels to show as grey or as red, green and blue, counted from
        1.
    scales: For detect: Factors by which a scene is rescaled before tiling (default: as the model
        was trained).
    resize: For detect: Keep an image's shape and pad it with black, or stretch it over the input
        (default: as the model was trained).
    threshold: For detect: Keep boxes that score above this (default: 0.1 in result folders and COCO
        files, and else the model's own for each class).
    max_boxes: For detect: The most boxes to take from one image or tile (default: all).
    nms_iou: For detect: Discard a box whose IoU with a better one of its class exceeds this
        (default: as the model was trained).
    merge: For detect: The inputs are tiles: report the scenes that they name.
    tile_names: For detect: What the first number of a name like P0001__1__0___500 is; auto takes it
        as the scale if that is plausible (default: auto).
    condition: For diffusion: The data set that the network is given, or several, as in a,b
        (default: the model's).
    crop: For diffusion: The window of the condition, and of a target of another size than the
        window: none, a central square's side, or FIRST:END for rows and columns, from 0 and without
        END (default: the model's).
    first_axis: For diffusion: What the first of three axes holds; auto takes samples in a single
        file (default: auto).
    sample_axis: For diffusion: The axis that counts the samples, in MATLAB's order for its files:
        first, last, a number from 0, or none; auto takes the first, and for MATLAB what the shapes
        show (default: auto).
    as_stored: For diffusion: Take axes and values as HDF5 stores them: no MATLAB order, packing or
        fill values.
    label_dataset: For diffusion: The HDF5 data set with the labels, from 0.
    label_rule: For diffusion: Without that, the label that a file's name ends in: one digit, a
        number, the last digit of a number, or none; auto takes a digit from names like event17_2.h5
        (default: auto).
    label: For diffusion: Draw every sample with this label, and read none.
    samples: For diffusion: Samples for each condition (default: 4).
    sample_steps: For diffusion: The times that the sampler visits (default: 15, or 100 for ddim).
    sampler: For diffusion: A second-order solver, DDIM, or the ancestral sampler over every noise
        step (default: dpm, or ddim with `eta` or `sample_spacing`).
    sample_spacing: For diffusion: DDIM's times: in even steps down from the last, or every (noise
        steps / N)th up from 0 (default: trailing).
    eta: For diffusion: DDIM's fresh noise at each step (default: 0).
    resample: For diffusion: Fields of another size show the same region, and go through the model's
        grid; off, they show more or less of it (default: on).
    shard: For diffusion: Take only part I of the conditions, counted from 0 (default: 0/1).
    """
    raise NotImplementedError


@command
def score(
    task: str,
    predictions: AnyPath,
    truth: AnyPath,
    *,
    subset: Literal["val", "test", "train", "all"] | None = None,
    exclude: str | float | Sequence[str | float] | None = None,
    skip_unreadable: bool = False,
    accept_truncated: bool = False,
    encoding: str | float | None = None,
    group_column: str | float | None = None,
    group_pattern: str | float | None = None,
    groups: bool = True,
    case_table: AnyPath | None = None,
    twins: Literal["auto", "near", "exact"] = "auto",
    keep_leaks: bool = False,
    partial: bool = False,
    seed: int = 0,
    resamples: int = 1000,
    by: str | float | Sequence[str | float] | None = None,
    config: AnyPath | None = None,
    image_column: str | float | Sequence[str | float] | None = None,
    label_column: str | float | Sequence[str | float] | None = None,
    separator: str | float | None = None,
    classes: str | float | Sequence[str | float] | None = None,
    class_map: str | float | Sequence[str | float] | None = None,
    label_kind: Literal["auto", "class", "number"] = "auto",
    root: AnyPath | None = None,
    weight_column: str | float | None = None,
    positive: str | float | None = None,
    threshold: str | float | None = None,
    class_weight: str | float | Sequence[str | float] | None = None,
    top_k: int | Sequence[int] | None = None,
    masks: AnyPath | None = None,
    mask_suffix: str | float | None = None,
    mask_column: str | float | None = None,
    ignore_label: int | None = None,
    instances: bool = False,
    tolerance: float | None = None,
    scale: int | Sequence[int] | None = None,
    range: str | float | None = None,
    low_res: AnyPath | None = None,
    psnr: Literal["auto", "benchmark", "rgb"] = "auto",
    bicubic_edge: Literal["mirror", "clamp"] = "mirror",
    numbers: str | float | None = None,
    noise: str | float | None = None,
    clean: AnyPath | None = None,
    box_frame: Literal["upright", "stored"] = "upright",
    trust_boxes: bool = False,
    legacy_labels: bool = False,
    ap: Literal["voc07", "area"] = "voc07",
    match_iou: float = 0.5,
    count_difficult: bool = False,
    nms_iou: float = 0.1,
    tile_names: Literal["auto", "scale", "size"] = "auto",
    ignore_unlisted: bool = False,
    target: str | float | None = None,
    crop: str | float | None = None,
    first_axis: Literal["auto", "samples", "channels"] = "auto",
    sample_axis: str | float = "auto",
    as_stored: bool = False,
    label_dataset: str | float | None = None,
    label_rule: Literal["auto", "digit", "number", "last-digit", "none"] = "auto",
    grid: AnyPath | None = None,
    pt_range: float | Sequence[float] | None = None,
) -> Result:
    """Scores files that any tool wrote.

    As `fovea score TASK PREDICTIONS TRUTH`.

    subset: Score that part of TRUTH (default: of data with a split: test, else val).
    exclude: Leave out the samples with this value; folders have the columns image and class.
    skip_unreadable: Leave out, and count, files that are missing or do not decode.
    accept_truncated: Take a truncated JPEG as far as it decodes.
    encoding: Of text files that are not UTF-8, such as windows-1252.
    group_column: The column of patients, whose samples stay on one side of a split (default: a
        usual header, else the DICOM patient, else a path part such as sub-01).
    group_pattern: Finds the patient in a file's path: the first group in brackets, or the whole
        match.
    groups: Look for patients where no option names them (default: on).
    case_table: A table with a row for each file of a folder, for `group_column` and `exclude`.
    twins: Which images are duplicates: near ones too, or only exact copies; auto is near, with a
        higher threshold where all images look alike (default: auto).
    keep_leaks: Score samples although they or their relatives were trained on, as a published
        protocol may.
    partial: Score just the samples that have a prediction.
    seed: Seeds the bootstrap (default: 0).
    resamples: Bootstrap draws behind each interval (default: 1000).
    by: Also score each subgroup of this column; Age=50,60 cuts numbers at those points.
    config: A TOML file with the flags' names as keys; flags beat it.
    image_column: For classify, series: The table's column of image files (default: found by its
        header). For segment: A table's column of images; repeat it for more channels.
    label_column: For classify, series: The column of classes; repeat it for 0/1 columns of several
        labels (default: found by its header).
    separator: For classify, series: What divides several labels in one cell.
    classes: For classify, series: The class names in their order, with commas between (default: the
        sorted names in the training data). For segment: The labels to keep, each a value,
        VALUE=NAME, or a DICOM region's name. All others are background (default: all). For detect:
        The classes in order, or dota-v1.0, dota-v1.5 or dota-v2.0; any other is an error (default:
        those of the data).
    class_map: For classify: Read one label as another, as in B=benign; repeat for more.
    label_kind: For classify: Whether the label is a class, or a number such as an age that is to be
        estimated (default: auto).
    root: For classify, series: Where a table's image paths start (default: the table's folder).
    weight_column: For classify, series: The column of each sample's loss weight.
    positive: For classify, series: The class that sensitivity and specificity describe (default: of
        two, the one not named normal, benign or the like; else the mean over classes).
    threshold: For classify, series: The probability from which a label, or the positive of two
        classes, is called. Training a classifier can choose it: youden, sensitivity=0.9 or
        specificity=0.9 (default: 0.5).
    class_weight: For classify, series: A class's weight in the loss, and a label's in the multi-
        label log loss (default: 1, but 2 for 'any' among the six head-CT labels).
    top_k: For classify, series: Also report top-k accuracy, for each k below the class count
        (default: 2,5).
    masks: For segment: The folder of the masks, if it is not in DATA.
    mask_suffix: For segment: What follows an image's stem in its mask's, such as _1stHO.
    mask_column: For segment: A table's column of masks.
    ignore_label: For segment: The value of pixels that were not labelled, which count in no loss or
        score.
    instances: For segment: The masks number objects, which are to be told apart.
    tolerance: For segment: For nsd: how far apart two surfaces may be, in millimetres, or in pixels
        where the files give no size (default: 1 mm in a patient, and else one pixel).
    scale: For superres: The factor to enlarge by (default: what the files show, else 2).
    range: For superres: The value of white, and the PSNR peak; auto takes a model's own, else the
        least power of two that holds the data (default: auto). For denoise: The peak of PSNR and
        SSIM (default: the least power of two that holds each clean image).
    low_res: For superres: A folder of measured LR images, named like the HR ones; without it they
        are made by bicubic.
    psnr: For superres: benchmark scores luma inside a border of the scale, and rgb all channels
        inside a border of the scale plus 6; auto takes benchmark for Set5 and its kin (default:
        auto).
    bicubic_edge: For superres: What bicubic takes to lie outside the image (default: mirror).
    numbers: For superres: Score only the images with these numbers, as in 801-900.
    noise: For superres: G5 adds the noise of training's `noise` G5 to the LR images, for the
        baseline too (default: none).
    clean: For denoise: A folder of clean images, named like the noisy ones.
    box_frame: For detect: Whether boxes were drawn on the image turned upright by its EXIF tag, or
        as stored (default: upright).
    trust_boxes: For detect: Take boxes as they are, although they seem to be made for images of
        another size.
    legacy_labels: For detect: Read labels as 0.1.0 did: keep repeated boxes, take DOTA's oldest,
        and prefer a YAML file's own folder to its path.
    ap: For detect: Average precision at 11 recalls, or as the area under the curve (default:
        voc07).
    match_iou: For detect: A box finds an object if their IoU exceeds this (default: 0.5).
    count_difficult: For detect: Score difficult objects like any other, as the DOTA-v1.5 kit does.
    nms_iou: For detect: Discard a box whose IoU with a better one of its class exceeds this
        (default: 0.1).
    tile_names: For detect: What the first number of a name like P0001__1__0___500 is; auto takes it
        as the scale if that is plausible (default: auto).
    ignore_unlisted: For detect: Pass over detections in images that TRUTH does not have.
    target: For diffusion: The data set that it learns to draw, or several, as in u,v,p (default:
        chSpec, or y beside x).
    crop: For diffusion: The window of the condition, and of a target of another size than the
        window: none, a central square's side, or FIRST:END for rows and columns, from 0 and without
        END (default: none).
    first_axis: For diffusion: What the first of three axes holds; auto takes samples in a single
        file (default: auto).
    sample_axis: For diffusion: The axis that counts the samples, in MATLAB's order for its files:
        first, last, a number from 0, or none; auto takes the first, and for MATLAB what the shapes
        show (default: auto).
    as_stored: For diffusion: Take axes and values as HDF5 stores them: no MATLAB order, packing or
        fill values.
    label_dataset: For diffusion: The HDF5 data set with the labels, from 0.
    label_rule: For diffusion: Without that, the label that a file's name ends in: one digit, a
        number, the last digit of a number, or none; auto takes a digit from names like event17_2.h5
        (default: auto).
    grid: For diffusion: The momentum grid of the target, which adds the physics observables.
    pt_range: For diffusion: Only cells with a pT from the first to below the second count in the
        observables.
    """
    raise NotImplementedError


@command
def compare(
    *arguments: AnyPath,
    subset: Literal["val", "test", "train", "all"] | None = None,
    exclude: str | float | Sequence[str | float] | None = None,
    skip_unreadable: bool = False,
    accept_truncated: bool = False,
    encoding: str | float | None = None,
    group_column: str | float | None = None,
    group_pattern: str | float | None = None,
    groups: bool = True,
    case_table: AnyPath | None = None,
    twins: Literal["auto", "near", "exact"] = "auto",
    keep_leaks: bool = False,
    partial: bool = False,
    seed: int = 0,
    resamples: int = 1000,
    device: str | float = "auto",
    precision: Literal["fp32", "mixed", "bf16", "fp16", "auto"] = "fp32",
    threads: int | None = None,
    workers: int | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    cache_mb: int | None = None,
    config: AnyPath | None = None,
    image_column: str | float | Sequence[str | float] | None = None,
    label_column: str | float | Sequence[str | float] | None = None,
    separator: str | float | None = None,
    classes: str | float | Sequence[str | float] | None = None,
    class_map: str | float | Sequence[str | float] | None = None,
    label_kind: Literal["auto", "class", "number"] = "auto",
    root: AnyPath | None = None,
    weight_column: str | float | None = None,
    positive: str | float | None = None,
    threshold: str | float | None = None,
    class_weight: str | float | Sequence[str | float] | None = None,
    top_k: int | Sequence[int] | None = None,
    masks: AnyPath | None = None,
    mask_suffix: str | float | None = None,
    mask_column: str | float | None = None,
    ignore_label: int | None = None,
    instances: bool = False,
    tolerance: float | None = None,
    scale: int | Sequence[int] | None = None,
    range: str | float | None = None,
    low_res: AnyPath | None = None,
    psnr: Literal["auto", "benchmark", "rgb"] = "auto",
    bicubic_edge: Literal["mirror", "clamp"] = "mirror",
    numbers: str | float | None = None,
    noise: str | float | None = None,
    clean: AnyPath | None = None,
    box_frame: Literal["upright", "stored"] = "upright",
    trust_boxes: bool = False,
    legacy_labels: bool = False,
    ap: Literal["voc07", "area"] = "voc07",
    match_iou: float = 0.5,
    count_difficult: bool = False,
    nms_iou: float = 0.1,
    tile_names: Literal["auto", "scale", "size"] = "auto",
    ignore_unlisted: bool = False,
    target: str | float | None = None,
    crop: str | float | None = None,
    first_axis: Literal["auto", "samples", "channels"] = "auto",
    sample_axis: str | float = "auto",
    as_stored: bool = False,
    label_dataset: str | float | None = None,
    label_rule: Literal["auto", "digit", "number", "last-digit", "none"] = "auto",
    grid: AnyPath | None = None,
    pt_range: float | Sequence[float] | None = None,
) -> Result:
    """Tests whether two sets of predictions, or two runs, differ.

    As `fovea compare TASK A B TRUTH | RUN RUN`.

    subset: Score that part of TRUTH (default: of data with a split: test, else val).
    exclude: Leave out the samples with this value; folders have the columns image and class.
    skip_unreadable: Leave out, and count, files that are missing or do not decode.
    accept_truncated: Take a truncated JPEG as far as it decodes.
    encoding: Of text files that are not UTF-8, such as windows-1252.
    group_column: The column of patients, whose samples stay on one side of a split (default: a
        usual header, else the DICOM patient, else a path part such as sub-01).
    group_pattern: Finds the patient in a file's path: the first group in brackets, or the whole
        match.
    groups: Look for patients where no option names them (default: on).
    case_table: A table with a row for each file of a folder, for `group_column` and `exclude`.
    twins: Which images are duplicates: near ones too, or only exact copies; auto is near, with a
        higher threshold where all images look alike (default: auto).
    keep_leaks: Score samples although they or their relatives were trained on, as a published
        protocol may.
    partial: Score just the samples that have a prediction.
    seed: Seeds the bootstrap (default: 0).
    resamples: Bootstrap draws behind each interval (default: 1000).
    device: auto, cpu, cuda or cuda:N (default: auto).
    precision: mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it
        where it is faster, and is the default for training on a GPU (default: fp32).
    threads: Compute threads of each process (default: the cores that are allowed, divided among the
        processes).
    workers: Loader threads; the results do not depend on it (default: suits the machine).
    kernels: Fovea's own CPU kernels and CUDA graphs, or plain LibTorch (default: fast).
    cache_mb: Memory for decoded samples; the rest are decoded on each use (default: 2048, or a
        quarter of the memory if that is less).
    config: A TOML file with the flags' names as keys; flags beat it.
    image_column: For classify, series: The table's column of image files (default: found by its
        header). For segment: A table's column of images; repeat it for more channels.
    label_column: For classify, series: The column of classes; repeat it for 0/1 columns of several
        labels (default: found by its header).
    separator: For classify, series: What divides several labels in one cell.
    classes: For classify, series: The class names in their order, with commas between (default: the
        sorted names in the training data). For segment: The labels to keep, each a value,
        VALUE=NAME, or a DICOM region's name. All others are background (default: all). For detect:
        The classes in order, or dota-v1.0, dota-v1.5 or dota-v2.0; any other is an error (default:
        those of the data).
    class_map: For classify: Read one label as another, as in B=benign; repeat for more.
    label_kind: For classify: Whether the label is a class, or a number such as an age that is to be
        estimated (default: auto).
    root: For classify, series: Where a table's image paths start (default: the table's folder).
    weight_column: For classify, series: The column of each sample's loss weight.
    positive: For classify, series: The class that sensitivity and specificity describe (default: of
        two, the one not named normal, benign or the like; else the mean over classes).
    threshold: For classify, series: The probability from which a label, or the positive of two
        classes, is called. Training a classifier can choose it: youden, sensitivity=0.9 or
        specificity=0.9 (default: 0.5).
    class_weight: For classify, series: A class's weight in the loss, and a label's in the multi-
        label log loss (default: 1, but 2 for 'any' among the six head-CT labels).
    top_k: For classify, series: Also report top-k accuracy, for each k below the class count
        (default: 2,5).
    masks: For segment: The folder of the masks, if it is not in DATA.
    mask_suffix: For segment: What follows an image's stem in its mask's, such as _1stHO.
    mask_column: For segment: A table's column of masks.
    ignore_label: For segment: The value of pixels that were not labelled, which count in no loss or
        score.
    instances: For segment: The masks number objects, which are to be told apart.
    tolerance: For segment: For nsd: how far apart two surfaces may be, in millimetres, or in pixels
        where the files give no size (default: 1 mm in a patient, and else one pixel).
    scale: For superres: The factor to enlarge by (default: what the files show, else 2).
    range: For superres: The value of white, and the PSNR peak; auto takes a model's own, else the
        least power of two that holds the data (default: auto). For denoise: The peak of PSNR and
        SSIM (default: the least power of two that holds each clean image).
    low_res: For superres: A folder of measured LR images, named like the HR ones; without it they
        are made by bicubic.
    psnr: For superres: benchmark scores luma inside a border of the scale, and rgb all channels
        inside a border of the scale plus 6; auto takes benchmark for Set5 and its kin (default:
        auto).
    bicubic_edge: For superres: What bicubic takes to lie outside the image (default: mirror).
    numbers: For superres: Score only the images with these numbers, as in 801-900.
    noise: For superres: G5 adds the noise of training's `noise` G5 to the LR images, for the
        baseline too (default: none).
    clean: For denoise: A folder of clean images, named like the noisy ones.
    box_frame: For detect: Whether boxes were drawn on the image turned upright by its EXIF tag, or
        as stored (default: upright).
    trust_boxes: For detect: Take boxes as they are, although they seem to be made for images of
        another size.
    legacy_labels: For detect: Read labels as 0.1.0 did: keep repeated boxes, take DOTA's oldest,
        and prefer a YAML file's own folder to its path.
    ap: For detect: Average precision at 11 recalls, or as the area under the curve (default:
        voc07).
    match_iou: For detect: A box finds an object if their IoU exceeds this (default: 0.5).
    count_difficult: For detect: Score difficult objects like any other, as the DOTA-v1.5 kit does.
    nms_iou: For detect: Discard a box whose IoU with a better one of its class exceeds this
        (default: 0.1).
    tile_names: For detect: What the first number of a name like P0001__1__0___500 is; auto takes it
        as the scale if that is plausible (default: auto).
    ignore_unlisted: For detect: Pass over detections in images that TRUTH does not have.
    target: For diffusion: The data set that it learns to draw, or several, as in u,v,p (default:
        chSpec, or y beside x).
    crop: For diffusion: The window of the condition, and of a target of another size than the
        window: none, a central square's side, or FIRST:END for rows and columns, from 0 and without
        END (default: none).
    first_axis: For diffusion: What the first of three axes holds; auto takes samples in a single
        file (default: auto).
    sample_axis: For diffusion: The axis that counts the samples, in MATLAB's order for its files:
        first, last, a number from 0, or none; auto takes the first, and for MATLAB what the shapes
        show (default: auto).
    as_stored: For diffusion: Take axes and values as HDF5 stores them: no MATLAB order, packing or
        fill values.
    label_dataset: For diffusion: The HDF5 data set with the labels, from 0.
    label_rule: For diffusion: Without that, the label that a file's name ends in: one digit, a
        number, the last digit of a number, or none; auto takes a digit from names like event17_2.h5
        (default: auto).
    grid: For diffusion: The momentum grid of the target, which adds the physics observables.
    pt_range: For diffusion: Only cells with a pT from the first to below the second count in the
        observables.
    """
    raise NotImplementedError


@command
def check(
    task: str,
    data: AnyPath | None = None,
    *,
    val: AnyPath | None = None,
    val_fraction: float = 0.2,
    test_fraction: float = 0,
    split: AnyPath | None = None,
    split_fold: int = 0,
    folds: int | None = None,
    group_column: str | float | None = None,
    group_pattern: str | float | None = None,
    groups: bool = True,
    case_table: AnyPath | None = None,
    twins: Literal["auto", "near", "exact"] = "auto",
    keep_leaks: bool = False,
    exclude: str | float | Sequence[str | float] | None = None,
    skip_unreadable: bool = False,
    accept_truncated: bool = False,
    encoding: str | float | None = None,
    init: AnyPath | None = None,
    init_partial: bool = False,
    pretrained: bool = False,
    carry_on: bool = False,
    finished_epochs: int | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    accumulate: int = 1,
    drop_last: bool = False,
    seed: int = 0,
    clip_norm: float | None = None,
    skip_above: float | None = None,
    max_skipped: int = 20,
    freeze: str | float | Sequence[str | float] | None = None,
    train_only: str | float | Sequence[str | float] | None = None,
    frozen_statistics: bool = True,
    sync_batch_norm: bool = True,
    optimizer: Literal["adamw", "adam", "sgd", "rmsprop"] | None = None,
    lr: float | None = None,
    weight_decay: float | None = None,
    momentum: float | None = None,
    nesterov: bool = False,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-08,
    rms_smoothing: float = 0.99,
    bias_correction: bool = True,
    parameter_group: str | float | Sequence[str | float] | None = None,
    schedule: str | float | None = None,
    warmup: float = 0.05,
    gamma: float | None = None,
    decay_every: int | None = None,
    milestones: int | Sequence[int] | None = None,
    restarts: int = 0,
    final_lr_share: float = 0,
    validate_every: int | None = None,
    choose: Literal["auto", "last", "best"] = "auto",
    patience: int | None = None,
    ema: float | None = None,
    ema_warmup: bool = True,
    choose_with: Literal["ema", "live"] = "ema",
    average_best: int = 0,
    checkpoint_every: int | None = None,
    checkpoint_minutes: float = 5,
    keep_every: int | None = None,
    log_every: int = 50,
    resamples: int = 1000,
    by: str | float | Sequence[str | float] | None = None,
    device: str | float = "auto",
    precision: Literal["fp32", "mixed", "bf16", "fp16", "auto"] | None = None,
    threads: int | None = None,
    workers: int | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    cache_mb: int | None = None,
    config: AnyPath | None = None,
    image_column: str | float | Sequence[str | float] | None = None,
    label_column: str | float | Sequence[str | float] | None = None,
    separator: str | float | None = None,
    classes: str | float | Sequence[str | float] | None = None,
    class_map: str | float | Sequence[str | float] | None = None,
    root: AnyPath | None = None,
    feature_column: str | float | Sequence[str | float] | None = None,
    weight_column: str | float | None = None,
    label_kind: Literal["auto", "class", "number"] = "auto",
    pool: AnyPath | None = None,
    pool_label: str | float | None = None,
    pool_whole_rows: float = 0.05,
    pool_dropout: float = 0.3,
    model: Literal[
        "resnet18",
        "resnet34",
        "resnet50",
        "resnet101",
        "resnet152",
        "seresnet101",
        "seresnext101_32x4d",
        "densenet121",
        "densenet161",
        "densenet169",
        "efficientnet_b0",
        "convnext_tiny",
        "dinov2_small",
        "auto",
        "series-cnn",
        "edsr-baseline",
        "edsr",
        "mdsr-baseline",
        "mdsr",
        "rcan",
        "rdn",
        "unet-small",
        "unet",
    ]
    | None = None,
    small_stem: bool = False,
    head: Literal["average", "max"] | None = None,
    head_run: int | None = None,
    dropout: float | None = None,
    image_size: int | None = None,
    fit: Literal["stretch", "crop", "pad"] | None = None,
    window: Literal["header", "fixed", "learned", "none"] | None = None,
    window_levels: str | float | Sequence[str | float] | None = None,
    value_range: float | Sequence[float] | None = None,
    normalize: Literal["data", "image", "imagenet", "ultrasound", "none", "auto", "ct", "reference"]
    | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    frames: Literal["all", "first"] = "all",
    channels: int | None = None,
    augment: Literal["none", "light", "reference", "full", "varied"] | None = None,
    no_mirror: bool | None = None,
    method: Literal["train", "probe", "fine-tune"] | None = None,
    fusion: Literal["sum", "htnet"] | None = None,
    calibrate: bool = False,
    raw_features: bool = False,
    text_groups: int = 5,
    focal_gamma: float = 0,
    focal_alpha: float = 1,
    mixup: float = 0,
    ratio: str | float | Sequence[str | float] | None = None,
    one_per_group: bool = False,
    positive: str | float | None = None,
    threshold: str | float | None = None,
    class_weight: str | float | Sequence[str | float] | None = None,
    top_k: int | Sequence[int] | None = None,
    labels: AnyPath | None = None,
    slice_run: AnyPath | None = None,
    slice_config: AnyPath | None = None,
    views: int | None = None,
    masks: AnyPath | None = None,
    mask_suffix: str | float | None = None,
    mask_column: str | float | None = None,
    ignore_label: int | None = None,
    instances: bool = False,
    tolerance: float | None = None,
    dimensions: int | None = None,
    patch: int | Sequence[int] | None = None,
    spacing: float | Sequence[float] | None = None,
    width: int | None = None,
    widest: int | None = None,
    mirror: Literal["auto", "all", "none"] | bool | None = None,
    steps_per_epoch: int | None = None,
    scale: int | Sequence[int] | None = None,
    range: str | float | Sequence[float] | None = None,
    low_res: AnyPath | None = None,
    psnr: Literal["auto", "benchmark", "rgb"] = "auto",
    bicubic_edge: Literal["mirror", "clamp"] = "mirror",
    val_low_res: AnyPath | None = None,
    train_numbers: str | float | None = None,
    val_numbers: str | float | None = None,
    blocks: int | None = None,
    residual_groups: int = 10,
    reduction: int = 16,
    layers: int = 8,
    growth: int = 64,
    residual_scale: float | None = None,
    network_range: float | None = None,
    noise: str | float | None = None,
    val_noise: bool = True,
    sampling: Literal["uniform", "gradient"] = "uniform",
    loss: str | float | None = None,
    normalize_loss: bool = False,
    grey_loss: bool = False,
    branches: int | None = None,
    halve_blocks: bool = True,
    halve_width: bool = False,
    branch_input: Literal["shuffle", "body"] = "shuffle",
    branch_target: Literal["residual", "bilateral", "sum"] = "residual",
    branch_start: Literal["zero", "random"] = "zero",
    joint: bool = False,
    save: Literal["results", "residuals", "branches"]
    | Sequence[Literal["results", "residuals", "branches"]]
    | None = None,
    gain: float | None = None,
    clean: AnyPath | None = None,
    val_clean: AnyPath | None = None,
    blind: bool | None = None,
    spot_share: float = 0.1,
    levels: int = 3,
    head_norm: bool = False,
    bands: int | Sequence[int] | None = None,
    tile_size: int | None = None,
    overlap: int | None = None,
    scales: float | Sequence[float] | None = None,
    aspect: float | None = None,
    upright: bool | None = None,
    whole_size: int | None = None,
    tile_names: Literal["auto", "scale", "size"] = "auto",
    box_frame: Literal["upright", "stored"] = "upright",
    trust_boxes: bool = False,
    legacy_labels: bool = False,
    skip_difficult: bool = False,
    clamp_boxes: bool | None = None,
    min_extent: float | None = None,
    min_cells: float | None = None,
    min_visible: float = 0.6,
    max_boxes: int | None = None,
    nms_iou: float | None = None,
    ap: Literal["voc07", "area"] = "voc07",
    match_iou: float = 0.5,
    count_difficult: bool = False,
    condition: str | float | None = None,
    target: str | float | None = None,
    crop: str | float | None = None,
    first_axis: Literal["auto", "samples", "channels"] = "auto",
    sample_axis: str | float = "auto",
    as_stored: bool = False,
    label_dataset: str | float | None = None,
    label_rule: Literal["auto", "digit", "number", "last-digit", "none"] = "auto",
    label_count: int | None = None,
    multipliers: int | Sequence[int] | None = None,
    attention: int | Sequence[int] | None = None,
    norm_groups: int | None = None,
    objective: Literal["velocity", "noise"] = "velocity",
    noise_schedule: Literal["standard", "heavy-ion"] = "standard",
    noise_steps: int | None = None,
    first_beta: float | None = None,
    last_beta: float | None = None,
    transform: Literal["standardize", "log1p", "none"] = "standardize",
    condition_transform: Literal["auto", "standardize", "log1p", "none"] = "auto",
    samples: int = 4,
    sample_steps: int | None = None,
    grid: AnyPath | None = None,
) -> Result:
    """Audits data without training.

    As `fovea check TASK DATA [--val DATA]`.

    val: Validation data, in place of a share of DATA.
    val_fraction: The share held out for validation; 0 trains without (default: 0.2).
    test_fraction: The share held out for a final test (default: 0).
    split: A table of `sample` and `subset`, such as a run's split.csv; or nnU-Net's
        splits_final.json.
    split_fold: Which fold of a .json `split` to take (default: 0).
    folds: Cross-validate: train this many models, and score each on the fold that it never saw.
    group_column: The column of patients, whose samples stay on one side of a split (default: a
        usual header, else the DICOM patient, else a path part such as sub-01).
    group_pattern: Finds the patient in a file's path: the first group in brackets, or the whole
        match.
    groups: Look for patients where no option names them (default: on).
    case_table: A table with a row for each file of a folder, for `group_column` and `exclude`.
    twins: Which images are duplicates: near ones too, or only exact copies; auto is near, with a
        higher threshold where all images look alike (default: auto).
    keep_leaks: Score samples although they or their relatives were trained on, as a published
        protocol may.
    exclude: Leave out the samples with this value; folders have the columns image and class.
    skip_unreadable: Leave out, and count, files that are missing or do not decode.
    accept_truncated: Take a truncated JPEG as far as it decodes.
    encoding: Of text files that are not UTF-8, such as windows-1252.
    init: A model, a run, or PyTorch or safetensors weights to start from.
    init_partial: Load what fits of `init`, and list the rest.
    pretrained: Start the backbone from its published weights, fetched from Hugging Face.
    carry_on: Take the epoch and the optimiser's state from the PyTorch checkpoint in `init`.
    finished_epochs: With `carry_on`, the epochs that lie behind (default: from the file).
    minutes: The time for the whole command. It becomes `steps`, which the run stores.
    epochs: Passes over the training data (default: suits the data). For classify: Passes over the
        training data (default: 5 to 30, more for less data; 5 to 10 from trained weights). For
        series: Passes over the training data (default: 24). For segment, superres, denoise: Passes
        over the training data (default: as many as `steps` makes). For detect: Passes over the
        training data (default: about 1,500 steps, but 8 to 100 epochs). For diffusion: Passes over
        the training data (default: as `steps` needs).
    steps: Optimiser steps, in place of `epochs`. For segment: Optimiser steps, in place of `epochs`
        (default: about 10 minutes' worth). For superres: Optimiser steps, in place of `epochs`
        (default: 3000 on a CPU and 30000 on a GPU). For denoise: Optimiser steps, in place of
        `epochs` (default: 4000). For diffusion: Optimiser steps, in place of `epochs` (default:
        2000).
    batch_size: Samples per optimiser step (default: suits the task). For classify: Samples per
        optimiser step (default: 32; 16 for under 256 images). For series: Samples per optimiser
        step (default: a tenth of the training series, from 4 to 16). For segment: Samples per
        optimiser step (default: 2 in 3-D, and 8 in 2-D). For superres: Samples per optimiser step
        (default: 16). For denoise: Samples per optimiser step (default: 8, or 4 in 3-D). For
        detect: Samples per optimiser step (default: 8, or 16 on a GPU). For diffusion: Samples per
        optimiser step (default: 4 to 32, by the size of the fields).
    accumulate: Micro-batches that a batch is cut into, to save memory (default: 1).
    drop_last: Leave out an epoch's short last batch.
    seed: Every random draw follows from it (default: 0).
    clip_norm: Scale the gradient down to at most this norm. For segment: Scale the gradient down to
        at most this norm (default: 12). For denoise: Scale the gradient down to at most this norm
        (default: 1).
    skip_above: Skip a step whose loss is this many times the last epoch's mean. For superres: Skip
        a step whose loss is this many times the last epoch's mean (default: 1e6).
    max_skipped: Give up after this many skipped steps in a row (default: 20).
    freeze: Do not train the parameters that match, as in 'layer1.*'.
    train_only: Freeze all but the parameters that match.
    frozen_statistics: Run frozen parts in evaluation mode, so that their BatchNorm statistics stay
        too (default: on).
    sync_batch_norm: With several processes, take BatchNorm's statistics over the samples of all
        (default: on).
    optimizer: Each equals PyTorch's of that name (default: adamw). For superres: Each equals
        PyTorch's of that name (default: adam).
    lr: The learning rate at its highest (default: 0.001). For classify: The learning rate at its
        highest (default: 0.001, or 0.0005 from trained weights; with sgd, 0.02 and 0.01; less for
        fine-tune and transformers). For segment: The learning rate at its highest (default: 0.003).
        For superres: The learning rate at its highest (default: 0.001, or 0.0002 with `init`, rcan,
        rdn or a `width` above 128). For denoise: The learning rate at its highest (default: 0.002).
    weight_decay: Decoupled for adamw, and added to the gradient for the others (default: 0.01 for
        adamw, else 0).
    momentum: For sgd and rmsprop (default: 0.9 for sgd, else 0).
    nesterov: Nesterov's momentum, for sgd.
    beta1: Adam's decay of the mean gradient (default: 0.9).
    beta2: Adam's decay of the mean square (default: 0.999).
    eps: Added to the divisor by adam, adamw and rmsprop (default: 1e-08).
    rms_smoothing: RMSprop's decay of the mean square (default: 0.99).
    bias_correction: Adam's correction of its early steps (default: on).
    parameter_group: A rate and decay for the parameters that match, as in 'fc.*:lr=0.01,weight-
        decay=0'; the first match counts.
    schedule: constant, step, multistep, exponential, cosine or polynomial; step_200_400 is
        multistep with those milestones (default: cosine).
    warmup: The share of the steps over which the rate rises linearly (default: 0.05).
    gamma: The factor of each decay, or the power of polynomial (default: 0.96 for exponential, 0.9
        for polynomial, else 0.1). For superres: The factor of each decay, or the power of
        polynomial (default: 0.96 for exponential, else 0.5).
    decay_every: Epochs between decays, for step (default: 30). For superres: Epochs between decays,
        for step (default: 200).
    milestones: Epochs after which multistep decays.
    restarts: How often cosine starts again (default: 0).
    final_lr_share: Where cosine or polynomial ends, as a share of `lr` (default: 0).
    validate_every: Epochs between validations; the last step always has one (default: 1). For
        diffusion: Epochs between validations; the last step always has one (default: about every 50
        steps).
    choose: Which epoch gives the model; auto takes the last where the learning rate anneals to
        zero, without `patience` or `average_best`. The best one's score is optimistic (default:
        auto).
    patience: Stop early after this many validations without a new best.
    ema: Keep a moving average of the weights with this decay; 0 is off (default: 0). For diffusion:
        Keep a moving average of the weights with this decay; 0 is off (default: 0.999).
    ema_warmup: Hold the decay under (1 + n) / (10 + n) after n steps, so that the EMA forgets the
        starting weights (default: on).
    choose_with: With `ema`, the weights that become the model (default: ema).
    average_best: At the end, try the mean of the K best epochs' weights; 0 is off (default: 0).
    checkpoint_every: Also save every N steps.
    checkpoint_minutes: The longest time between checkpoints (default: 5).
    keep_every: Keep every Nth epoch's model in epochs/.
    log_every: Steps between progress lines in a pipe (default: 50).
    resamples: Bootstrap draws behind each interval (default: 1000).
    by: Also score each subgroup of this column; Age=50,60 cuts numbers at those points.
    device: auto, cpu, cuda or cuda:N (default: auto).
    precision: mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it
        where it is faster, and is the default for training on a GPU (default: fp32). For classify,
        segment, superres, denoise, detect, diffusion: mixed multiplies in 16 bits, and a run on a
        CPU still scores in fp32; auto takes it where it is faster, and is the default for training
        on a GPU (default: auto).
    threads: Compute threads of each process (default: the cores that are allowed, divided among the
        processes).
    workers: Loader threads; the results do not depend on it (default: suits the machine).
    kernels: Fovea's own CPU kernels and CUDA graphs, or plain LibTorch (default: fast).
    cache_mb: Memory for decoded samples; the rest are decoded on each use (default: 2048, or a
        quarter of the memory if that is less).
    config: A TOML file with the flags' names as keys; flags beat it.
    image_column: For classify, series: The table's column of image files (default: found by its
        header). For segment: A table's column of images; repeat it for more channels.
    label_column: For classify, series: The column of classes; repeat it for 0/1 columns of several
        labels (default: found by its header).
    separator: For classify, series: What divides several labels in one cell.
    classes: For classify, series: The class names in their order, with commas between (default: the
        sorted names in the training data). For segment: The labels to keep, each a value,
        VALUE=NAME, or a DICOM region's name. All others are background (default: all). For detect:
        The classes in order, or dota-v1.0, dota-v1.5 or dota-v2.0; any other is an error (default:
        those of the data).
    class_map: For classify: Read one label as another, as in B=benign; repeat for more.
    root: For classify, series: Where a table's image paths start (default: the table's folder).
    feature_column: For classify: A column of numbers or text that the model reads beside the image;
        repeat for more.
    weight_column: For classify, series: The column of each sample's loss weight.
    label_kind: For classify: Whether the label is a class, or a number such as an age that is to be
        estimated (default: auto).
    pool: For classify: A table of features and classes without images; each training image gets
        values drawn from the rows of its class.
    pool_label: For classify: The pool's column of classes (default: headed as the images' labels,
        label or class; else the one that is no feature).
    pool_whole_rows: For classify: How often one whole row is drawn, and not each column from a row
        of its own (default: 0.05).
    pool_dropout: For classify: How often a drawn value is dropped (default: 0.3).
    model: For classify: The backbone; auto picks pretrained weights and a `method` to suit the data
        (default: resnet18). For series: The network that reads along a series (default: series-
        cnn). For superres: The network (default: `init`'s, else a baseline, with 4 blocks on a
        CPU). For detect: The backbone (default: resnet18). For diffusion: The U-Net's sizes, unless
        given: a small one for the field, or the full 110 M parameters (default: unet-small).
    small_stem: For classify: Start with a 3x3 convolution and no pooling: finer on tiny images, and
        slower.
    head: For classify: Pool the last map by its average, or by maxima over channel runs (default:
        average; max with learned windows).
    head_run: For classify: How many neighbouring channels share a maximum (default: 8; 4 for
        densenet161).
    dropout: For classify: The dropout before the last layer (default: 0; 0.2 with the max head).
        For diffusion: Inside each residual block (default: 0).
    image_size: For classify: The side of the network's square input (default: suits the images and
        the device). For detect: The longer side of the network's input; a multiple of 4 (default:
        suits the images).
    fit: For classify: How an image becomes square: stretch it, crop the middle 7/8 of its shorter
        side, or pad it (default: stretch; pad for CT; crop with `augment` reference).
    window: For classify: DICOM values: through the header's window, fixed or learned windows, or
        none (default: header; fixed for CT; learned for head CT from trained weights).
    window_levels: For classify: Fixed or learned windows, in Hounsfield units (default: brain,
        blood and bone for head CT; lung, soft tissue and bone for other CT).
    value_range: For classify: The values that count as 0 and 1 in float and signed images (default:
        the extremes of the training images).
    normalize: For classify: Whose mean and standard deviation scale the input: the training data's,
        each image's own, ImageNet's, or those of HTNet's ultrasound (default: data; imagenet for
        ImageNet weights). For segment: ct clips and scales by the training data's foreground, and
        image takes each image's z-score (default: auto). For detect: The network's input: as
        ImageNet's weights expect, or as the paper has it (default: suits the starting weights).
    mean: For classify: In place of `normalize`: a mean, or one per channel.
    std: For classify: The standard deviation that goes with `mean`.
    frames: For classify: Of a clip or a stack: draw a frame for each step and average all in
        prediction, or take the first (default: all).
    channels: For classify: The channels that the network reads (default: 3, unless the images are
        neither grey nor RGB). For superres: 1 turns RGB into luma, and 3 repeats grey (default:
        `init`'s, else the images').
    augment: For classify: light: a crop and a mirror; reference: the published list for ultrasound,
        or for CT with fixed or learned windows (default: light). For series: light and reference
        leave out one stored view of each slice, at random; none does not (default: light). For
        segment: Turns, zooms, mirrors, noise, blur and changes of intensity (default: full). For
        superres: light and reference both mirror and transpose (default: light). For denoise:
        Mirror and transpose the patches (default: light). For detect: light: both mirrors; varied:
        also shifts, zooms, brightness and contrast; reference: the paper's, with turns and swapped
        colours (default: varied). For diffusion: Fields are never augmented, as a mirror may change
        their physics (default: none).
    no_mirror: For classify: Never mirror, as where left and right matter (default: on if the class
        names say left and right).
    method: For classify: train: all weights; probe: a regularised last layer on frozen features;
        fine-tune: that, and then all weights gently, kept if inner validation gains (default:
        train; with `model` auto, by the number of cases).
    fusion: For classify: How feature columns join the image: as a linear model whose logits are
        added, or through HTNet's branch (default: sum; htnet where `pool`, `init` or another option
        is about that branch).
    calibrate: For classify: Fit the probabilities to inner validation data, as a chosen `threshold`
        does too.
    raw_features: For classify: Feed numeric feature columns as they are, and not as z-scores.
    text_groups: For classify: How many groups must share a feature column's text for the model file
        to hold it (default: 5).
    focal_gamma: For classify: Above 0, use the focal loss; 2 is usual (default: 0).
    focal_alpha: For classify: The focal loss's factor (default: 1).
    mixup: For classify: Above 0, mix pairs of samples by Beta(X, X); 0.4 is usual (default: 0).
    ratio: For classify: How often an epoch holds each sample of a class; 'none' means no positive
        label.
    one_per_group: For classify: Draw one random image of each patient per epoch and ratio.
    positive: For classify, series: The class that sensitivity and specificity describe (default: of
        two, the one not named normal, benign or the like; else the mean over classes).
    threshold: For classify, series: The probability from which a label, or the positive of two
        classes, is called. Training a classifier can choose it: youden, sensitivity=0.9 or
        specificity=0.9 (default: 0.5). For detect: Keep boxes that score above this (default: 0.1).
    class_weight: For classify, series: A class's weight in the loss, and a label's in the multi-
        label log loss (default: 1, but 2 for 'any' among the six head-CT labels).
    top_k: For classify, series: Also report top-k accuracy, for each k below the class count
        (default: 2,5).
    labels: For series: The table of each slice's labels, long or wide.
    slice_run: For series: A run of classify on that table, whose split and folds are kept (default:
        trained first, into `out` with -slices after it).
    slice_config: For series: The settings for that, as for `train classify `config``.
    views: For series: How many of a slice's stored views a training step sees (default: as
        `augment` says).
    masks: For segment: The folder of the masks, if it is not in DATA.
    mask_suffix: For segment: What follows an image's stem in its mask's, such as _1stHO.
    mask_column: For segment: A table's column of masks.
    ignore_label: For segment: The value of pixels that were not labelled, which count in no loss or
        score.
    instances: For segment: The masks number objects, which are to be told apart.
    tolerance: For segment: For nsd: how far apart two surfaces may be, in millimetres, or in pixels
        where the files give no size (default: 1 mm in a patient, and else one pixel).
    dimensions: For segment: 2 takes a volume slice by slice (default: 3 from 8 slices on). For
        denoise: 2 takes a stack page by page (default: 3 for volumes of 8 slices or more).
    patch: For segment: The sides of what the network sees at once, slices first, or one for all
        (default: suits the data and the time). For superres: The side of an HR patch; with several
        scales, of an LR patch (default: 24 LR pixels on a CPU and 48 on a GPU). For denoise: The
        side of a patch; in 3-D it has half as many slices (default: 64 in 2-D and 32 in 3-D, as far
        as the images allow).
    spacing: For segment: The voxel that scans are resampled to, in the same order (default: the
        median, or coarser for large scans of thick regions).
    width: For segment: The channels of the first stage (default: suits the time). For superres:
        Feature channels (default: the model's). For denoise: The channels of the first level
        (default: 24 in 2-D, and 16 in 3-D). For diffusion: Channels at the first level (default:
        32, or 128 for unet).
    widest: For segment: Widths double up to this, and to 320 in 3-D and 512 in 2-D at most
        (default: 8 times `width`).
    mirror: For segment: auto mirrors a patient left to right, and other images along every axis.
        Left and right stay if labels name them (default: auto). For detect: Let the augmentation
        mirror images (default: on, unless class names say left and right).
    steps_per_epoch: For segment: Steps between validations (default: 250 to 2000, by the cost of
        validation). For superres: The length of an epoch (default: 100 to 1000, by the cost of
        validation). For denoise: Steps between validations (default: 500).
    scale: For superres: The factor to enlarge by; several, as in 2,3,4, for MDSR (default:
        `init`'s, or 2,3,4 for MDSR, else what the files show, else 2).
    range: For superres: The value of white, and the PSNR peak; auto takes a model's own, else the
        least power of two that holds the data (default: auto). For denoise: The peak of PSNR and
        SSIM (default: the least power of two that holds each clean image). For detect: The values
        of black and white in images of more than 8 bits (default: those of the training images).
    low_res: For superres: A folder of measured LR images, named like the HR ones; without it they
        are made by bicubic.
    psnr: For superres: benchmark scores luma inside a border of the scale, and rgb all channels
        inside a border of the scale plus 6; auto takes benchmark for Set5 and its kin (default:
        auto).
    bicubic_edge: For superres: What bicubic takes to lie outside the image (default: mirror).
    val_low_res: For superres: As `low_res`, for the images of `val`.
    train_numbers: For superres: Train on the images with these numbers (default: 1-800 for DIV2K).
    val_numbers: For superres: Validate on the images with these numbers (default: 801-810 for
        DIV2K).
    blocks: For superres: Residual blocks; in rcan, those of a group (default: the model's). For
        diffusion: Residual blocks for each level (default: 1, or 2 for unet).
    residual_groups: For superres: rcan's groups of blocks (default: 10).
    reduction: For superres: By how much rcan's attention narrows the channels (default: 16).
    layers: For superres: The convolutions in a block of rdn (default: 8).
    growth: For superres: The channels that each of those adds (default: 64).
    residual_scale: For superres: Multiplies each block's correction (default: 0.1 for edsr, else
        1).
    network_range: For superres: The value of white inside the network, which EDSR's code calls
        rgb_range (default: `init`'s, else 255).
    noise: For superres: G5 adds Gaussian noise of standard deviation 5, in the files' own levels,
        to LR images (default: none).
    val_noise: For superres: Validation and test images get `noise` too (default: on).
    sampling: For superres: Place patches anywhere, or pick from a grid by their squared gradient
        (default: uniform).
    loss: For superres: A weighted sum of L1, MSE, Charbonnier, GradL2, WeightedMSE, SSIM and MS-
        SSIM, as in '1*L1+0.01*MSE' (default: 1*L1).
    normalize_loss: For superres: Compute the loss on values in 0..1.
    grey_loss: For superres: Compute the loss of RGB images on their grey values.
    branches: For superres: Branches after the master; one more than `init` has adds a branch, which
        alone learns (default: as `init` has).
    halve_blocks: For superres: Each branch has half the blocks of the last (default: on).
    halve_width: For superres: Each branch has half the width of the last.
    branch_input: For superres: Branch n reads the master's n-th pixel shuffle, or all read its body
        (default: shuffle).
    branch_target: For superres: The newest branch learns HR minus the earlier ones, or that after a
        bilateral filter on both; or the sum of all learns HR (default: residual).
    branch_start: For superres: A new branch's last convolution starts at zero, so that the score
        starts at the master's, or at random as published (default: zero).
    joint: For superres: The master and the earlier branches learn too.
    save: For superres: Images to write for each scored or enlarged image.
    gain: For superres: Multiplies residual and branch images, so that they compare (default: each
        is stretched).
    clean: For denoise: A folder of clean images, named like the noisy ones.
    val_clean: For denoise: As `clean`, for the images of `val`.
    blind: For denoise: Learn from the noisy images alone, so that clean ones only score (default:
        on without clean images).
    spot_share: For denoise: The share of pixels that are hidden, and learnt (default: 0.1).
    levels: For denoise: The U-Net's sizes, each half of the last (default: 3).
    head_norm: For detect: Put a BatchNorm in each head, which steadies small batches.
    bands: For detect: One or three channels to show as grey or as red, green and blue, counted from
        1.
    tile_size: For detect: Side of a tile in pixels; 0 takes images whole (default: suits the
        images).
    overlap: For detect: Pixels that neighbouring tiles share (default: suits the images).
    scales: For detect: Factors by which a scene is rescaled before tiling (default: suits the
        images).
    aspect: For detect: The input's width over its height; an image that does not fit it gets a
        square (default: that of the images).
    upright: For detect: Predict only upright boxes (default: on if all labelled boxes are upright).
    whole_size: For detect: The longer side of the images that are taken whole; one of over twice
        that is cut into tiles of this size (default: suits the images).
    tile_names: For detect: What the first number of a name like P0001__1__0___500 is; auto takes it
        as the scale if that is plausible (default: auto).
    box_frame: For detect: Whether boxes were drawn on the image turned upright by its EXIF tag, or
        as stored (default: upright).
    trust_boxes: For detect: Take boxes as they are, although they seem to be made for images of
        another size.
    legacy_labels: For detect: Read labels as 0.1.0 did: keep repeated boxes, take DOTA's oldest,
        and prefer a YAML file's own folder to its path.
    skip_difficult: For detect: Do not train on difficult objects, nor on the fragments that tiling
        leaves.
    clamp_boxes: For detect: Train with corners that stick out of the image moved onto its edge
        (default: on with `augment` reference).
    min_extent: For detect: Train only on objects whose upright extent exceeds this many pixels both
        ways (default: 0, or 10 with `augment` reference).
    min_cells: For detect: Train only on objects with a side of this many cells, each 4 pixels of
        the input (default: 0, or 3 with `augment` reference).
    min_visible: For detect: Train on an object that the frame cuts only if its IoU with the whole
        exceeds this (default: 0.6).
    max_boxes: For detect: The most boxes to take from one image or tile (default: all).
    nms_iou: For detect: Discard a box whose IoU with a better one of its class exceeds this
        (default: above the overlaps of the labelled boxes, and at least 0.1).
    ap: For detect: Average precision at 11 recalls, or as the area under the curve (default:
        voc07).
    match_iou: For detect: A box finds an object if their IoU exceeds this (default: 0.5).
    count_difficult: For detect: Score difficult objects like any other, as the DOTA-v1.5 kit does.
    condition: For diffusion: The data set that the network is given, or several, as in a,b
        (default: IC, or x beside y).
    target: For diffusion: The data set that it learns to draw, or several, as in u,v,p (default:
        chSpec, or y beside x).
    crop: For diffusion: The window of the condition, and of a target of another size than the
        window: none, a central square's side, or FIRST:END for rows and columns, from 0 and without
        END (default: none).
    first_axis: For diffusion: What the first of three axes holds; auto takes samples in a single
        file (default: auto).
    sample_axis: For diffusion: The axis that counts the samples, in MATLAB's order for its files:
        first, last, a number from 0, or none; auto takes the first, and for MATLAB what the shapes
        show (default: auto).
    as_stored: For diffusion: Take axes and values as HDF5 stores them: no MATLAB order, packing or
        fill values.
    label_dataset: For diffusion: The HDF5 data set with the labels, from 0.
    label_rule: For diffusion: Without that, the label that a file's name ends in: one digit, a
        number, the last digit of a number, or none; auto takes a digit from names like event17_2.h5
        (default: auto).
    label_count: For diffusion: The number of classes (default: 3 for labels in names, else as the
        data show).
    multipliers: For diffusion: Each level's width, in multiples of `width`; each level halves the
        sides (default: 1,2,2... down to a side of 8, or 1,1,2,2,4,4 for unet).
    attention: For diffusion: The levels with attention, by their longer side; 0 leaves only the
        middle's (default: 0, or 16 for unet).
    norm_groups: For diffusion: The groups of each GroupNorm (default: 32, or the most that divide
        both 32 and the width).
    objective: For diffusion: What the network predicts (default: velocity).
    noise_schedule: For diffusion: 1,000 steps from 1e-4 to 0.02, or 4,000 from 5e-5 to 0.01
        (default: standard).
    noise_steps: For diffusion: The length of the noise schedule (default: the schedule's).
    first_beta: For diffusion: The variance of its first step (default: the schedule's).
    last_beta: For diffusion: The variance of its last step (default: the schedule's).
    transform: For diffusion: For the target, and undone after sampling: zero mean and unit standard
        deviation in each channel, that after log(1 + value), or nothing (default: standardize).
    condition_transform: For diffusion: The same for the condition; auto standardises it, along with
        the target, if its root mean square is outside 0.1 to 10 (default: auto).
    samples: For diffusion: Samples for each condition (default: 4).
    sample_steps: For diffusion: The times that the sampler visits (default: 15, or 100 for ddim).
    grid: For diffusion: The momentum grid of the target, for the model to keep.
    """
    raise NotImplementedError


@command
def inspect(
    file: AnyPath,
    *,
    save: AnyPath | None = None,
    overwrite: bool = False,
    accept_truncated: bool = False,
    mask: bool = False,
    scan: AnyPath | None = None,
    config: AnyPath | None = None,
) -> Result:
    """Describes an image, DICOM, HDF5, weight or model file.

    As `fovea inspect FILE [--save X.npy]`.

    save: Write an image's decoded values as float32 [frames, channels, height, width], before any
        inversion, window or normalisation. A name that ends in .tif, .nii, .nii.gz, .nrrd, .nhdr,
        .mha or .mhd gives that format, with the geometry.
    overwrite: Replace what is there.
    accept_truncated: Take a truncated JPEG as far as it decodes.
    mask: Read labels, not grey levels or colours.
    scan: Put a mask on this scan's grid; implies `mask`.
    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError


@command
def import_(
    task: str,
    weights: AnyPath,
    *,
    out: AnyPath | None = None,
    overwrite: bool = False,
    config: AnyPath | None = None,
    classes: str | float | Sequence[str | float] | None = None,
    multi_label: bool = False,
    feature_column: str | float | Sequence[str | float] | None = None,
    image_size: int | None = None,
    fit: Literal["stretch", "crop", "pad"] | None = None,
    window: Literal["header", "fixed", "learned", "none"] | None = None,
    window_levels: str | float | Sequence[str | float] | None = None,
    value_range: float | Sequence[float] | None = None,
    normalize: Literal["data", "image", "imagenet", "ultrasound", "none"] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    frames: Literal["all", "first"] = "all",
    small_stem: bool = False,
    model: str | float | None = None,
    slice_model: AnyPath | None = None,
    views: int = 4,
    fold: int | Sequence[int] | None = None,
    scale: int | Sequence[int] | None = None,
    range: str | float | Sequence[float] | None = None,
    blocks: int | None = None,
    width: int | None = None,
    residual_groups: int = 10,
    reduction: int = 16,
    layers: int = 8,
    growth: int = 64,
    residual_scale: float | None = None,
    network_range: float | None = None,
    bands: int | Sequence[int] | None = None,
    tile_size: int | None = None,
    overlap: int | None = None,
    scales: float | Sequence[float] | None = None,
    resize: Literal["fit", "stretch"] = "stretch",
    condition: str | float | None = None,
    target: str | float | None = None,
    crop: str | float | None = None,
    label_dataset: str | float | None = None,
    label_rule: Literal["auto", "digit", "number", "last-digit", "none"] = "auto",
    objective: Literal["velocity", "noise"] = "noise",
    noise_schedule: Literal["standard", "heavy-ion"] | None = None,
    noise_steps: int | None = None,
    first_beta: float | None = None,
    last_beta: float | None = None,
    transform: Literal["standardize", "log1p", "none"] = "none",
    target_mean: float | Sequence[float] | None = None,
    target_deviation: float | Sequence[float] | None = None,
    norm_groups: int | None = None,
) -> Result:
    """Makes a model file from PyTorch or safetensors weights.

    As `fovea import TASK WEIGHTS --model NAME --out FILE`.

    out: The model file to write.
    overwrite: Replace what is there.
    config: A TOML file with the flags' names as keys; flags beat it.
    classes: For classify: The names of the outputs, with commas between (default: 0, 1, ...; the
        head-CT labels for a slice model). For series: The labels in their order, with commas
        between (default: the slice model's). For detect: The classes in order, or dota-v1.0,
        dota-v1.5 or dota-v2.0; any other is an error (default: DOTA's for 15, 16 or 18 classes, and
        ship for one).
    multi_label: For classify: Each output is a label of its own, as it always is in a slice model.
    feature_column: For classify: A fusion model's table inputs in their order, which are fed
        unscaled (default: HTNet's Tg, Anti-TG, Anti-TPO, T3, T4 and TSH).
    image_size: For classify: The side of the network's square input (default: suits the images and
        the device). For detect: The longer side of the network's input; a multiple of 4 (default:
        as the reference trains).
    fit: For classify: How an image becomes square: stretch it, crop the middle 7/8 of its shorter
        side, or pad it (default: stretch; pad for CT; crop with `augment` reference).
    window: For classify: DICOM values: through the header's window, fixed or learned windows, or
        none (default: header; fixed for CT; learned for head CT from trained weights).
    window_levels: For classify: Fixed or learned windows, in Hounsfield units (default: brain,
        blood and bone for head CT; lung, soft tissue and bone for other CT).
    value_range: For classify: The values that count as 0 and 1 in float and signed images (default:
        the extremes of the training images).
    normalize: For classify: Whose mean and standard deviation scale the input: the training data's,
        each image's own, ImageNet's, or those of HTNet's ultrasound (default: data; imagenet for
        ImageNet weights).
    mean: For classify: In place of `normalize`: a mean, or one per channel.
    std: For classify: The standard deviation that goes with `mean`.
    frames: For classify: Of a clip or a stack: draw a frame for each step and average all in
        prediction, or take the first (default: all).
    small_stem: For classify: An EfficientNet has the small stem, which its weights do not show.
    model: For classify, series, segment, superres, denoise, detect, diffusion: The network that the
        weights are for.
    slice_model: For series: The classifier whose features the weights were trained on.
    views: For series: How many views of each slice prediction reads (default: 4).
    fold: For segment: The folds of the nnU-Net model to take, as an ensemble (default: all).
    scale: For superres: The factor to enlarge by (default: the model's).
    range: For superres: The value of white, and the PSNR peak; auto takes a model's own, else the
        least power of two that holds the data (default: auto). For detect: The values of black and
        white in images of more than 8 bits (default: those of the training images).
    blocks: For superres: Residual blocks; in rcan, those of a group (default: the model's).
    width: For superres: Feature channels (default: the model's).
    residual_groups: For superres: rcan's groups of blocks (default: 10).
    reduction: For superres: By how much rcan's attention narrows the channels (default: 16).
    layers: For superres: The convolutions in a block of rdn (default: 8).
    growth: For superres: The channels that each of those adds (default: 64).
    residual_scale: For superres: Multiplies each block's correction (default: 0.1 for edsr, else
        1).
    network_range: For superres: The value of white inside the network, which EDSR's code calls
        rgb_range (default: `init`'s, else 255).
    bands: For detect: One or three channels to show as grey or as red, green and blue, counted from
        1.
    tile_size: For detect: Side of a tile in pixels; 0 takes images whole (default: as the reference
        trains).
    overlap: For detect: Pixels that neighbouring tiles share (default: as the reference trains).
    scales: For detect: Factors by which a scene is rescaled before tiling (default: as the
        reference trains).
    resize: For detect: Keep an image's shape and pad it with black, or stretch it over the input
        (default: stretch).
    condition: For diffusion: The data set that the network is given, or several, as in a,b
        (default: IC, or x beside y).
    target: For diffusion: The data set that it learns to draw, or several, as in u,v,p (default:
        chSpec, or y beside x).
    crop: For diffusion: The window of the condition, and of a target of another size than the
        window: none, a central square's side, or FIRST:END for rows and columns, from 0 and without
        END (default: 18:82 with the heavy-ion schedule, else none).
    label_dataset: For diffusion: The HDF5 data set with the labels, from 0.
    label_rule: For diffusion: Without that, the label that a file's name ends in: one digit, a
        number, the last digit of a number, or none; auto takes a digit from names like event17_2.h5
        (default: auto).
    objective: For diffusion: What the network predicts (default: noise).
    noise_schedule: For diffusion: 1,000 steps from 1e-4 to 0.02, or 4,000 from 5e-5 to 0.01.
    noise_steps: For diffusion: The length of the noise schedule (default: the schedule's).
    first_beta: For diffusion: The variance of its first step (default: the schedule's).
    last_beta: For diffusion: The variance of its last step (default: the schedule's).
    transform: For diffusion: For the target, and undone after sampling: zero mean and unit standard
        deviation in each channel, that after log(1 + value), or nothing (default: none).
    target_mean: For diffusion: With a transform, the mean of each channel.
    target_deviation: For diffusion: And the standard deviation of each.
    norm_groups: For diffusion: The groups of each GroupNorm (default: 32, or the most that divide
        both 32 and the width).
    """
    raise NotImplementedError


@command
def export(
    model: AnyPath,
    *,
    out: AnyPath | None = None,
    overwrite: bool = False,
    scale: int | None = None,
    range: float | Sequence[float] | None = None,
    config: AnyPath | None = None,
) -> Result:
    """Writes a model as ONNX, or its weights for PyTorch.

    As `fovea export MODEL --out FILE`.

    out: X.onnx, or X.pth for PyTorch.
    overwrite: Replace what is there.
    scale: Of a super-resolution model with several (default: its first).
    range: For classify and detect: the values of black and white in the files (default: as in the
        files of training).
    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError


@command
def average(
    *models: AnyPath | Sequence[AnyPath],
    out: AnyPath | None = None,
    overwrite: bool = False,
    config: AnyPath | None = None,
) -> Result:
    """Averages the weights of models.

    As `fovea average MODEL... --out FILE`.

    out: The model file to write.
    overwrite: Replace what is there.
    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError


@command
def tile(
    data: AnyPath | None = None,
    *,
    out: AnyPath | None = None,
    tile_size: int = 600,
    overlap: int = 100,
    scales: float | Sequence[float] | None = None,
    skip_empty: bool = False,
    classes: str | float | Sequence[str | float] | None = None,
    box_frame: Literal["upright", "stored"] = "upright",
    trust_boxes: bool = False,
    legacy_labels: bool = False,
    exclude: str | float | Sequence[str | float] | None = None,
    skip_unreadable: bool = False,
    accept_truncated: bool = False,
    encoding: str | float | None = None,
    group_column: str | float | None = None,
    group_pattern: str | float | None = None,
    groups: bool = True,
    case_table: AnyPath | None = None,
    twins: Literal["auto", "near", "exact"] = "auto",
    keep_leaks: bool = False,
    threads: int | None = None,
    config: AnyPath | None = None,
) -> Result:
    """Cuts large labelled images into tiles.

    As `fovea tile DATA --out DIR`.

    out: A new folder for the tiles and their labels.
    tile_size: Side of a tile in pixels; 0 takes images whole (default: 600).
    overlap: Pixels that neighbouring tiles share (default: 100).
    scales: Factors by which a scene is rescaled before tiling (default: 1).
    skip_empty: Leave out labelled tiles without objects.
    classes: The classes in order, or dota-v1.0, dota-v1.5 or dota-v2.0; any other is an error
        (default: those of the data).
    box_frame: Whether boxes were drawn on the image turned upright by its EXIF tag, or as stored
        (default: upright).
    trust_boxes: Take boxes as they are, although they seem to be made for images of another size.
    legacy_labels: Read labels as 0.1.0 did: keep repeated boxes, take DOTA's oldest, and prefer a
        YAML file's own folder to its path.
    exclude: Leave out the samples with this value; folders have the columns image and class.
    skip_unreadable: Leave out, and count, files that are missing or do not decode.
    accept_truncated: Take a truncated JPEG as far as it decodes.
    encoding: Of text files that are not UTF-8, such as windows-1252.
    group_column: The column of patients, whose samples stay on one side of a split (default: a
        usual header, else the DICOM patient, else a path part such as sub-01).
    group_pattern: Finds the patient in a file's path: the first group in brackets, or the whole
        match.
    groups: Look for patients where no option names them (default: on).
    case_table: A table with a row for each file of a folder, for `group_column` and `exclude`.
    twins: Which images are duplicates: near ones too, or only exact copies; auto is near, with a
        higher threshold where all images look alike (default: auto).
    keep_leaks: Score samples although they or their relatives were trained on, as a published
        protocol may.
    threads: Tiles to write at a time (default: one per core).
    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError


@command
def report(
    *runs: AnyPath | Sequence[AnyPath],
    out: AnyPath | None = None,
    overwrite: bool = False,
    without_pictures: bool = False,
    anonymous: bool = False,
    config: AnyPath | None = None,
) -> Result:
    """Writes a run's report, or compares several runs.

    As `fovea report RUN...`.

    out: Write the page here, with its charts beside it, and change no run (default:
        RUN/report.html, or comparison.html for several).
    overwrite: Replace that file even if it is not a report.
    without_pictures: With `out`, leave out the data's images.
    anonymous: Leave out images and all names but the classes'; without `out`, write anonymous-
        report.html.
    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError


@command
def bench(
    workload: str | None = None,
    *,
    steps: int = 5,
    predict: bool = False,
    products: bool = False,
    device: str | float = "auto",
    precision: Literal["fp32", "mixed", "bf16", "fp16", "auto"] = "fp32",
    threads: int | None = None,
    workers: int | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    cache_mb: int | None = None,
    processes: int | None = None,
    world_size: int | None = None,
    rank: int | None = None,
    local_rank: int | None = None,
    coordinator: str | float | None = None,
    collectives: Literal["auto", "gloo", "nccl"] = "auto",
    peer_timeout: float = 60,
    wait_timeout: float = 1800,
    config: AnyPath | None = None,
) -> Result:
    """Times the trainer's step on synthetic tensors.

    As `fovea bench [WORKLOAD]`.

    steps: Timed steps, after two to warm up (20 on a GPU) (default: 5).
    predict: Time the forward pass of prediction instead.
    products: Add the GFLOP of a step's products in the CPU kernels, and the peak rate.
    device: auto, cpu, cuda or cuda:N (default: auto).
    precision: mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it
        where it is faster, and is the default for training on a GPU (default: fp32).
    threads: Compute threads of each process (default: the cores that are allowed, divided among the
        processes).
    workers: Loader threads; the results do not depend on it (default: suits the machine).
    kernels: Fovea's own CPU kernels and CUDA graphs, or plain LibTorch (default: fast).
    cache_mb: Memory for decoded samples; the rest are decoded on each use (default: 2048, or a
        quarter of the memory if that is less).
    processes: Processes to start on this machine (default: one for each GPU, else 1).
    world_size: Processes that are started from outside, in all (default: from torchrun, mpirun or
        SLURM).
    rank: Which of those this is, from 0.
    local_rank: Which it is on its machine; this picks the GPU.
    coordinator: Where rank 0 listens for the others.
    collectives: What sums the gradients; auto takes NCCL where each process has a GPU of its own
        (default: auto).
    peer_timeout: After this long without a heartbeat from one process, all exit (default: 60).
    wait_timeout: The longest wait for a process that is alive, or has yet to start (default: 1800).
    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError


@command
def example(
    task: str,
    dir: AnyPath,
    *,
    seed: int = 0,
    config: AnyPath | None = None,
    kind: Literal["lesions", "thyroid"] = "lesions",
    patients: int = 60,
    dimensions: int | None = None,
    instances: bool = False,
    side: int = 64,
    conditions: int = 64,
) -> Result:
    """Writes a small synthetic data set, with a recipe.

    As `fovea example TASK DIR`.

    seed: The data follow from it (default: 0).
    config: A TOML file with the flags' names as keys; flags beat it.
    kind: For classify: lesions: a folder per class; thyroid: a table with serology, in two stages
        (default: lesions).
    patients: For series: How many heads to draw for training (default: 60).
    dimensions: For segment: Images or volumes (default: 3). For denoise: Images or volumes
        (default: 2).
    instances: For segment: Touching cells in place of organs.
    side: For diffusion: The side of the spectra (default: 64).
    conditions: For diffusion: Training conditions, each with three labels; validation gets a
        quarter as many (default: 64).
    """
    raise NotImplementedError


@command
def options(*, config: AnyPath | None = None) -> Result:
    """Prints the reference of every option, in Markdown.

    As `fovea options`.

    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError


@command
def completion(shell: str, *, config: AnyPath | None = None) -> Result:
    """Prints a script that completes these words in a shell.

    As `fovea completion SHELL`.

    config: A TOML file with the flags' names as keys; flags beat it.
    """
    raise NotImplementedError
