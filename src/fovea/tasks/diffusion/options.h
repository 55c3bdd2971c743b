#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/tasks/diffusion/sampling/emulator.h"
#include "fovea/workflow/job.h"

namespace fovea::diffusion {

/// The task's own options, for all commands. Their help, in options.cpp, explains each field.
struct Options {
  Reading reading;

  std::string model = "unet-small";
  /// Its channels, labels and attention levels follow from the data and from `attention`.
  UNetSizes sizes;
  std::vector<std::int64_t> attention;

  std::string objective = "velocity";
  std::string noise_schedule;
  NoiseSchedule schedule;
  std::string transform = "standardize";
  std::string condition_transform = "auto";
  std::string augment = "none";
  std::vector<double> target_mean;
  std::vector<double> target_deviation;

  SamplingSettings sampling;
  Path grid;
  std::vector<double> pt_range;
  std::string shard = "0/1";

  std::int64_t example_side = 64;
  std::int64_t example_conditions = 64;

  /// No options, but the presets that `--init` brings.
  std::optional<UNetSizes> starting_sizes;
  std::optional<NoiseSchedule> starting_schedule;
};

void declare_task_options(Command command, OptionSet& set, Options& options);

/// The options that only DDIM has choose it, and each sampler has its own number of steps. Throws
/// InputError for more than the schedule has.
void settle_sampler(SamplerSettings& sampler, const NoiseSchedule& schedule, const OptionSet& set);

/// Fills in what the user did not give of the schedule's numbers, from the named schedule.
void settle_schedule(Options& options, const OptionSet& set);

}  // namespace fovea::diffusion
