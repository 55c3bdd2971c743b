#include "fovea/train/settings.h"

#include "fovea/base/error.h"

namespace fovea {
namespace {

constexpr double kLargestCount = 1e9;

void declare_optimizer_options(OptionSet& options, OptimizerSettings& optimizer) {
  options.heading("Optimiser");
  options.add("optimizer", optimizer.name, "Each equals PyTorch's of that name")
      .choices({"adamw", "adam", "sgd", "rmsprop"});
  options.add("lr", optimizer.lr, "The learning rate at its highest").range(0, 1e30).common();
  options
      .add("weight-decay", optimizer.weight_decay,
           "Decoupled for adamw, and added to the gradient for the others")
      .range(0, 100)
      .default_is("0.01 for adamw, else 0");
  options.add("momentum", optimizer.momentum, "For sgd and rmsprop")
      .range(0, 1)
      .default_is("0.9 for sgd, else 0");
  options.add("nesterov", optimizer.nesterov, "Nesterov's momentum, for sgd");
  options.add("beta1", optimizer.beta1, "Adam's decay of the mean gradient").range(0, 0.999999);
  options.add("beta2", optimizer.beta2, "Adam's decay of the mean square").range(0, 0.999999);
  options.add("eps", optimizer.eps, "Added to the divisor by adam, adamw and rmsprop")
      .range(1e-30, 1);
  options.add("rms-smoothing", optimizer.smoothing, "RMSprop's decay of the mean square")
      .range(0, 0.999999);
  options.add("bias-correction", optimizer.bias_correction, "Adam's correction of its early steps");
  options
      .add("parameter-group", optimizer.groups,
           "A rate and decay for the parameters that match, as in 'fc.*:lr=0.01,weight-decay=0'; "
           "the first match counts")
      .placeholder("PATTERN:KEY=X");
}

void declare_schedule_options(OptionSet& options, ScheduleSettings& schedule) {
  options.heading("Schedule");
  options
      .add("schedule", schedule.name,
           "constant, step, multistep, exponential, cosine or polynomial; step_200_400 is "
           "multistep with those milestones")
      .placeholder("NAME");
  options
      .add("warmup", schedule.warmup, "The share of the steps over which the rate rises linearly")
      .range(0, 1);
  options.add("gamma", schedule.gamma, "The factor of each decay, or the power of polynomial")
      .range(0, 1)
      .default_is("0.96 for exponential, 0.9 for polynomial, else 0.1");
  options.add("decay-every", schedule.decay_every, "Epochs between decays, for step")
      .range(1, kLargestCount);
  options.add("milestones", schedule.milestones, "Epochs after which multistep decays")
      .range(1, kLargestCount);
  options.add("restarts", schedule.restarts, "How often cosine starts again").range(0, 1e6);
  options
      .add("final-lr-share", schedule.final_share,
           "Where cosine or polynomial ends, as a share of --lr")
      .range(0, 1);
}

void declare_validation_options(OptionSet& options, TrainSettings& settings) {
  options.heading("Validation and averaging");
  options
      .add("validate-every", settings.validate_every,
           "Epochs between validations; the last step always has one")
      .range(1, kLargestCount);
  options
      .add("choose", settings.choose,
           "Which epoch gives the model; auto takes the last where the learning rate anneals to "
           "zero, without --patience or --average-best. The best one's score is optimistic")
      .choices({"auto", "last", "best"});
  options
      .add("patience", settings.patience,
           "Stop early after this many validations without a new best")
      .range(1, kLargestCount);
  options.add("ema", settings.ema, "Keep a moving average of the weights with this decay; 0 is off")
      .range(0, 0.9999999)
      .placeholder("DECAY");
  options.add("ema-warmup", settings.ema_warmup.emplace(settings.ema_warmup.value_or(true)),
              "Hold the decay under (1 + n) / (10 + n) after n steps, so that the EMA forgets the "
              "starting weights");
  options.add("choose-with", settings.choose_with, "With --ema, the weights that become the model")
      .choices({"ema", "live"});
  options
      .add("average-best", settings.average_best,
           "At the end, try the mean of the K best epochs' weights; 0 is off")
      .range(0, 1000)
      .placeholder("K");
}

}  // namespace

bool chooses_best_epoch(const TrainSettings& settings) {
  if (settings.choose == "auto") {
    const bool anneals =
        (settings.schedule.name == "cosine" || settings.schedule.name == "polynomial") &&
        settings.schedule.final_share == 0;
    return !anneals || settings.patience || settings.average_best > 0;
  }
  if (settings.choose != "last" && settings.choose != "best") {
    throw InputError("--choose: '{}' is not one of auto, last, best", settings.choose);
  }
  if (settings.choose == "last" && settings.average_best > 0) {
    throw InputError(
        "--average-best chooses epochs on the validation data, so it excludes --choose last; leave "
        "one of them out");
  }
  return settings.choose == "best";
}

bool chooses_on_validation(const TrainSettings& settings) {
  return chooses_best_epoch(settings) || settings.patience;
}

void declare_length_options(OptionSet& options, TrainSettings& settings) {
  options.heading("Length");
  options.add("epochs", settings.epochs, "Passes over the training data")
      .range(1, kLargestCount)
      .default_is("suits the data")
      .common();
  options.add("steps", settings.steps, "Optimiser steps, in place of --epochs")
      .range(1, kLargestCount);
}

void declare_saving_options(OptionSet& options, TrainSettings& settings) {
  options.heading("Saving");
  options.add("checkpoint-every", settings.checkpoint_every, "Also save every N steps")
      .range(1, kLargestCount);
  options
      .add("checkpoint-minutes", settings.checkpoint_minutes,
           "The longest time between checkpoints")
      .range(0.001, 1e6);
  options.add("keep-every", settings.keep_every, "Keep every Nth epoch's model in epochs/")
      .range(1, kLargestCount);
  options.add("log-every", settings.log_every, "Steps between progress lines in a pipe")
      .range(1, kLargestCount);
}

void declare_options(OptionSet& options, TrainSettings& settings) {
  declare_length_options(options, settings);

  options.heading("Steps");
  options.add("batch-size", settings.batch_size, "Samples per optimiser step")
      .range(1, kLargestCount)
      .default_is("suits the task")
      .common();
  options
      .add("accumulate", settings.accumulate,
           "Micro-batches that a batch is cut into, to save memory")
      .range(1, 1e6);
  options.add("drop-last", settings.drop_last, "Leave out an epoch's short last batch");
  options.add("seed", settings.seed, "Every random draw follows from it").range(0, 9e15);
  options.add("clip-norm", settings.clip_norm, "Scale the gradient down to at most this norm")
      .range(1e-12, 1e30);
  options
      .add("skip-above", settings.skip_above,
           "Skip a step whose loss is this many times the last epoch's mean")
      .range(1, 1e30);
  options.add("max-skipped", settings.max_skipped, "Give up after this many skipped steps in a row")
      .range(1, kLargestCount);
  options.add("freeze", settings.freeze, "Do not train the parameters that match, as in 'layer1.*'")
      .placeholder("PATTERN");
  options.add("train-only", settings.train_only, "Freeze all but the parameters that match")
      .placeholder("PATTERN");
  options.add("frozen-statistics", settings.frozen_statistics,
              "Run frozen parts in evaluation mode, so that their BatchNorm statistics stay too");
  options.add("sync-batch-norm", settings.sync_batch_norm,
              "With several processes, take BatchNorm's statistics over the samples of all");

  declare_optimizer_options(options, settings.optimizer);
  declare_schedule_options(options, settings.schedule);
  declare_validation_options(options, settings);
  declare_saving_options(options, settings);
}

void declare_options(OptionSet& options, MachineSettings& settings) {
  options.heading("Machine");
  options.add("device", settings.device, "auto, cpu, cuda or cuda:N").placeholder("NAME").common();
  options
      .add("precision", settings.precision,
           "mixed multiplies in 16 bits, and a run on a CPU still scores in fp32; auto takes it "
           "where it is faster, and is the default for training on a GPU")
      .choices({"fp32", "mixed", "bf16", "fp16", "auto"});
  options.add("threads", settings.threads, "Compute threads of each process")
      .range(1, 4096)
      .default_is("the cores that are allowed, divided among the processes");
  options.add("workers", settings.workers, "Loader threads; the results do not depend on it")
      .range(0, 1024)
      .default_is("suits the machine");
  options
      .add("kernels", settings.kernels,
           "Fovea's own CPU kernels and CUDA graphs, or plain LibTorch")
      .choices({"fast", "reference"});
  options
      .add("cache-mb", settings.cache_mb,
           "Memory for decoded samples; the rest are decoded on each use")
      .range(0, kLargestCount)
      .default_is("2048, or a quarter of the memory if that is less");
}

void declare_options(OptionSet& options, ProcessSettings& settings) {
  constexpr double most_ranks = 65536;
  options.heading("Processes");
  options.add("processes", settings.processes, "Processes to start on this machine")
      .range(1, 1024)
      .default_is("one for each GPU, else 1");
  options.add("world-size", settings.world_size, "Processes that are started from outside, in all")
      .range(1, most_ranks)
      .default_is("from torchrun, mpirun or SLURM")
      .transient();
  options.add("rank", settings.rank, "Which of those this is, from 0")
      .range(0, most_ranks)
      .transient();
  options.add("local-rank", settings.local_rank, "Which it is on its machine; this picks the GPU")
      .range(0, most_ranks)
      .transient();
  options.add("coordinator", settings.coordinator, "Where rank 0 listens for the others")
      .placeholder("HOST:PORT")
      .transient();
  options
      .add("collectives", settings.collectives,
           "What sums the gradients; auto takes NCCL where each process has a GPU of its own")
      .choices({"auto", "gloo", "nccl"})
      .transient();
  options
      .add("peer-timeout", settings.peer_timeout,
           "After this long without a heartbeat from one process, all exit")
      .range(1, 1e6)
      .placeholder("SECONDS")
      .transient();
  options
      .add("wait-timeout", settings.wait_timeout,
           "The longest wait for a process that is alive, or has yet to start")
      .range(1, 1e6)
      .placeholder("SECONDS")
      .transient();
}

}  // namespace fovea
