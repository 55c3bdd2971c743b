#include "fovea/tasks/diffusion/options.h"

#include "fovea/base/error.h"

namespace fovea::diffusion {
namespace {

void declare_data_options(Command command, OptionSet& set, Reading& reading) {
  const bool has_model = command == Command::eval || command == Command::predict;
  const auto or_as_model = [&](const char* text) { return has_model ? "the model's" : text; };
  set.heading("Fields");
  if (command != Command::score) {
    set.add("condition", reading.condition,
            "The data set that the network is given, or several, as in a,b")
        .placeholder("NAME")
        .default_is(or_as_model("IC, or x beside y"))
        .common();
  }
  if (command != Command::predict) {
    set.add("target", reading.target,
            "The data set that it learns to draw, or several, as in u,v,p")
        .placeholder("NAME")
        .default_is(or_as_model("chSpec, or y beside x"))
        .common();
  }
  set.add("crop", reading.crop,
          "The window of the condition, and of a target of another size than the window: none, a "
          "central square's side, or FIRST:END for rows and columns, from 0 and without END")
      .placeholder("ROWS,COLUMNS")
      .default_is(command == Command::import_weights
                      ? "18:82 with the heavy-ion schedule, else none"
                      : or_as_model("none"));
  if (command != Command::import_weights) {
    set.add("first-axis", reading.first_axis,
            "What the first of three axes holds; auto takes samples in a single file")
        .choices({"auto", "samples", "channels"});
    set.add("sample-axis", reading.sample_axis,
            "The axis that counts the samples, in MATLAB's order for its files: first, last, a "
            "number from 0, or none; auto takes the first, and for MATLAB what the shapes show")
        .placeholder("AXIS");
    set.add("as-stored", reading.as_stored,
            "Take axes and values as HDF5 stores them: no MATLAB order, packing or fill values");
  }
  set.add("label-dataset", reading.label_dataset, "The HDF5 data set with the labels, from 0")
      .placeholder("NAME");
  set.add("label-rule", reading.label_rule,
          "Without that, the label that a file's name ends in: one digit, a number, the last digit "
          "of a number, or none; auto takes a digit from names like event17_2.h5")
      .choices({"auto", "digit", "number", "last-digit", "none"});
  if (has_model) {
    set.add("label", reading.label, "Draw every sample with this label, and read none")
        .range(0, kMostLabels - 1);
  } else if (command == Command::train) {
    set.add("label-count", reading.label_count, "The number of classes")
        .range(1, kMostLabels)
        .default_is("3 for labels in names, else as the data show");
  }
}

void declare_norm_groups(OptionSet& set, UNetSizes& sizes) {
  set.add("norm-groups", sizes.norm_groups, "The groups of each GroupNorm")
      .range(1, 4096)
      .default_is("32, or the most that divide both 32 and the width");
}

void declare_network_options(OptionSet& set, Options& options) {
  set.heading("Network");
  set.add(
         "model", options.model,
         "The U-Net's sizes, unless given: a small one for the field, or the full 110 M parameters")
      .choices({"unet-small", "unet"});
  set.add("width", options.sizes.width, "Channels at the first level")
      .range(4, 4096)
      .default_is("32, or 128 for unet");
  set.add("multipliers", options.sizes.multipliers,
          "Each level's width, in multiples of --width; each level halves the sides")
      .range(1, 1024)
      .default_is("1,2,2... down to a side of 8, or 1,1,2,2,4,4 for unet");
  set.add("blocks", options.sizes.blocks, "Residual blocks for each level")
      .range(1, 16)
      .default_is("1, or 2 for unet");
  set.add("attention", options.attention,
          "The levels with attention, by their longer side; 0 leaves only the middle's")
      .range(0, 1e6)
      .placeholder("SIDE")
      .default_is("0, or 16 for unet");
  declare_norm_groups(set, options.sizes);
  set.add("dropout", options.sizes.dropout, "Inside each residual block").range(0, 0.99);
}

void declare_transform_options(OptionSet& set, Options& options) {
  set.add(
         "transform", options.transform,
         "For the target, and undone after sampling: zero mean and unit standard deviation in each "
         "channel, that after log(1 + value), or nothing")
      .choices({"standardize", "log1p", "none"})
      .common();
}

void declare_condition_transform(OptionSet& set, Options& options) {
  set.add("condition-transform", options.condition_transform,
          "The same for the condition; auto standardises it, along with the target, if its root "
          "mean square is outside 0.1 to 10")
      .choices({"auto", "standardize", "log1p", "none"});
}

void declare_diffusion_options(OptionSet& set, Options& options) {
  set.heading("Diffusion");
  set.add("objective", options.objective, "What the network predicts")
      .choices({"velocity", "noise"});
  set.add("noise-schedule", options.noise_schedule,
          "1,000 steps from 1e-4 to 0.02, or 4,000 from 5e-5 to 0.01")
      .choices({"standard", "heavy-ion"});
  set.add("noise-steps", options.schedule.steps, "The length of the noise schedule")
      .range(2, kMostNoiseSteps)
      .default_is("the schedule's");
  set.add("first-beta", options.schedule.first_beta, "The variance of its first step")
      .range(1e-12, 0.999)
      .default_is("the schedule's");
  set.add("last-beta", options.schedule.last_beta, "The variance of its last step")
      .range(1e-12, 0.999)
      .default_is("the schedule's");
  declare_transform_options(set, options);
}

void declare_import_options(OptionSet& set, Options& options) {
  options.objective = "noise";
  options.transform = "none";
  declare_diffusion_options(set, options);
  set.add("target-mean", options.target_mean, "With a transform, the mean of each channel");
  set.add("target-deviation", options.target_deviation, "And the standard deviation of each")
      .range(1e-300, 1e300);
  declare_norm_groups(set, options.sizes);
}

void declare_sampling_effort(OptionSet& set, SamplingSettings& sampling, const std::string& heading,
                             bool is_common) {
  set.heading(heading);
  set.add("samples", sampling.samples, "Samples for each condition").range(1, 1e6).is_common =
      is_common;
  set.add("sample-steps", sampling.sampler.steps, "The times that the sampler visits")
      .default_is("15, or 100 for ddim")
      .range(1, kMostNoiseSteps)
      .is_common = is_common;
}

void declare_sampling_options(OptionSet& set, SamplingSettings& sampling) {
  declare_sampling_effort(set, sampling, "Sampling", true);
  set.add("sampler", sampling.sampler.name,
          "A second-order solver, DDIM, or the ancestral sampler over every noise step")
      .default_is("dpm, or ddim with --eta or --sample-spacing")
      .choices({"dpm", "ddim", "ancestral"});
  set.add("sample-spacing", sampling.sampler.spacing,
          "DDIM's times: in even steps down from the last, or every (noise steps / N)th up from 0")
      .choices({"trailing", "leading"});
  set.add("eta", sampling.sampler.eta, "DDIM's fresh noise at each step").range(0, 1);
  set.add("resample", sampling.resamples,
          "Fields of another size show the same region, and go through the model's grid; off, they "
          "show more or less of it");
}

void declare_grid_option(OptionSet& set, Options& options, const std::string& help) {
  set.heading("Physics");
  set.add("grid", options.grid, help).placeholder("FILE");
}

void declare_example_options(OptionSet& set, Options& options) {
  set.heading("Example");
  set.add("side", options.example_side, "The side of the spectra").range(8, 512);
  set.add("conditions", options.example_conditions,
          "Training conditions, each with three labels; validation gets a quarter as many")
      .range(2, 1e6);
}

}  // namespace

void declare_task_options(Command command, OptionSet& set, Options& options) {
  if (command == Command::example) {
    declare_example_options(set, options);
    return;
  }
  declare_data_options(command, set, options.reading);
  switch (command) {
    case Command::train:
      set.add("augment", options.augment,
              "Fields are never augmented, as a mirror may change their physics")
          .choices({"none", "light", "reference"});
      declare_network_options(set, options);
      options.noise_schedule = "standard";
      declare_diffusion_options(set, options);
      declare_condition_transform(set, options);
      declare_sampling_effort(set, options.sampling, "Sampling, for a test subset and for folds",
                              false);
      declare_grid_option(set, options, "The momentum grid of the target, for the model to keep");
      break;
    case Command::import_weights:
      declare_import_options(set, options);
      break;
    case Command::predict:
      declare_sampling_options(set, options.sampling);
      set.add("shard", options.shard, "Take only part I of the conditions, counted from 0")
          .placeholder("I/N");
      break;
    case Command::eval:

      declare_sampling_options(set, options.sampling);
      [[fallthrough]];
    default:
      declare_grid_option(set, options,
                          "The momentum grid of the target, which adds the physics observables");
      set.add("pt-range", options.pt_range,
              "Only cells with a pT from the first to below the second count in the observables")
          .placeholder("LOW,HIGH")
          .range(0, 1e9);
  }
}

void settle_sampler(SamplerSettings& sampler, const NoiseSchedule& schedule, const OptionSet& set) {
  const bool asks_for_ddim = set.given(sampler.eta) || set.given(sampler.spacing);
  set.suggest(sampler.name, asks_for_ddim ? "ddim" : "dpm");
  if (sampler.name == "dpm" && asks_for_ddim) {
    throw InputError(
        "--eta and --sample-spacing are DDIM's; leave them out, or give --sampler ddim");
  }
  set.suggest(
      sampler.steps,
      std::min(sampler.name == "dpm" ? SamplerSettings().steps : kUsualDdimSteps, schedule.steps));
  visited_times(schedule, sampler);
}

void settle_schedule(Options& options, const OptionSet& set) {
  const NoiseSchedule named =
      options.starting_schedule.value_or(named_schedule(options.noise_schedule));
  set.suggest(options.schedule.steps, named.steps);
  set.suggest(options.schedule.first_beta, named.first_beta);
  set.suggest(options.schedule.last_beta, named.last_beta);
  // The samplers divide by the root of this share, and float32 predictions limit how far.
  if (const double left = options.schedule.signal_shares().back(); left < 1e-14) {
    throw InputError(
        "the noise schedule leaves {:.2g} of the field's variance; expected at least 1e-14, so "
        "lower --noise-steps or --last-beta",
        left);
  }
}

}  // namespace fovea::diffusion
