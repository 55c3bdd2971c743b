#include "fovea/tasks/segment/training/planning.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/tasks/segment/data/reader.h"
#include "fovea/tasks/segment/data/scan_files.h"
#include "fovea/tasks/segment/model/segmenter.h"
#include "fovea/tasks/segment/training/survey.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::segment {
namespace {

constexpr double kUsualMinutes = 10;
constexpr double kCoresOfAGpu = 100;
/// What two cores train on in those minutes, in voxels times the first width to the power of 1.5.
constexpr double kUsualWork = 7.5e10;
constexpr std::int64_t kFewestSlicesFor3d = 8;

/// The sizes for two cores and the usual minutes.
struct UsualSizes {
  double patch_voxels;
  double least_voxels;
  double most_voxels;
  std::int64_t batch_size;
  /// A scan of this many patches or more is coarsened, while its regions stay this thick in voxels.
  double crowded_patches;
  double least_thickness;
};
constexpr UsualSizes kUsual2d = {128 * 128, 96 * 96, 512 * 512, 8, 4, 3};
constexpr UsualSizes kUsual3d = {1 << 17, 1 << 15, 1 << 21, 2, 8, 1.5};

const UsualSizes& usual_sizes(int axes) { return axes == 3 ? kUsual3d : kUsual2d; }

/// As a multiple of the usual one.
double budget_of(const Job& job) {
  const double cores =
      process_count() * (job.machine.device.is_cpu() ? job.machine.threads : kCoresOfAGpu);
  return job.minutes.value_or(kUsualMinutes) / kUsualMinutes * cores / 2 /
         job.data.folds.value_or(1);
}

/// An option's one value for all axes, or one for each.
template <typename Value>
std::array<Value, 3> by_axis(const std::vector<Value>& given, int axes, const char* name,
                             Value for_slices) {
  if (given.size() != 1 && std::ssize(given) != axes) {
    throw InputError("--{}: found {} numbers; expected one, or {} for a {}-D network", name,
                     given.size(), axes, axes);
  }
  return {axes == 2 ? for_slices : given.front(), given[given.size() == 1 ? 0 : axes - 2],
          given.back()};
}

template <typename Value>
std::vector<Value> used_axes(const std::array<Value, 3>& values, int axes) {
  return {values.end() - axes, values.end()};
}

/// As near to a cube in space as the scans allow.
Index3 patch_within(Index3 sizes, const Spacing& spacing, double voxels) {
  while (static_cast<double>(voxel_count(sizes)) > voxels) {
    const auto extent = [&](std::size_t axis) {
      return sizes[axis] > 1 ? static_cast<double>(sizes[axis]) * spacing[axis] : 0;
    };
    std::int64_t& longest = sizes[std::ranges::max({0U, 1U, 2U}, {}, extent)];
    longest -= 1 + (longest / 1024);
  }
  for (std::int64_t& side : sizes | std::views::drop(1)) {
    side = std::max<std::int64_t>(side, 8);
  }
  return sizes;
}

double patch_voxels(int axes, double budget) {
  const UsualSizes& usual = usual_sizes(axes);
  return std::clamp(usual.patch_voxels * std::sqrt(budget), usual.least_voxels, usual.most_voxels);
}

/// A patch of a large scan would see too little of it, and there is no time for more patches.
Spacing planned_spacing(const Fit& fit, GridRule rule, int axes, double budget) {
  const Spacing median = median_spacing(fit.study, fit.training, rule);
  rule.spacing = {axes == 3 ? median[0] : 0, median[1], median[2]};
  const UsualSizes& usual = usual_sizes(axes);
  const auto patches = [&] {
    const Index3 sizes = median_sizes(fit.study, fit.training, rule);
    const std::int64_t voxels = axes == 3 ? voxel_count(sizes) : sizes[1] * sizes[2];
    return static_cast<double>(voxels) / patch_voxels(axes, budget);
  };
  if (patches() < usual.crowded_patches) {
    return rule.spacing;
  }
  constexpr double kStep = 1.25;
  const double coarsest = least_thickness(fit.study, fit.training, rule) / usual.least_thickness /
                          std::pow(std::max(budget, 1.0), 0.2);
  for (double step = kStep * std::ranges::min(used_axes(median, axes));
       step <= coarsest && patches() > 1; step *= kStep) {
    for (double& spacing : rule.spacing | std::views::drop(3 - axes)) {
      spacing = std::max(spacing, step);
    }
  }
  return rule.spacing;
}

std::vector<std::int64_t> mirrored_axes(const Options& options, const Study& study,
                                        const GridRule& rule) {
  const Indices all = study.all();
  const bool are_patients = std::ranges::all_of(
      all, [&](std::int64_t index) { return is_patient_volume(study[index].facts()); });
  const bool has_sides = names_left_and_right(study.classes);
  std::vector<std::int64_t> axes;
  for (std::int64_t axis = 3 - *options.dimensions;
       axis < 3 && options.mirror != "none" && options.augment != "none"; ++axis) {
    const bool may_run_to_right = !are_patients || rule.axis_order[axis] == 2;
    if (may_run_to_right ? !has_sides : options.mirror == "all") {
      axes.push_back(axis);
    }
  }
  return axes;
}

/// What a plan starts from: the model of --init, or else the data.
struct Origin {
  Origin(const Job& job, const Study& study)
      : start(job.start && job.start->info.task == kTaskName ? std::optional(spec_of(*job.start))
                                                             : std::nullopt),
        grid(start ? start->preparation.grid : surveyed_grid(study)) {}

  std::optional<ModelSpec> start;
  GridRule grid;
};

/// All of the spec that is not fitted to values or labels.
ModelSpec planned_spec(const Options& options, const Study& study, const Origin& origin) {
  const int axes = *options.dimensions;
  const std::optional<ModelSpec>& start = origin.start;
  const Channels channels = usual_channels(study.cases);
  const Case& first = study[study.all().front()];
  ModelSpec spec{
      .preparation = {.grid = origin.grid,
                      .intensities = std::vector<ChannelRule>(channels.count),
                      .is_colour = channels.is_colour,
                      .has_channel_files = without_image_suffix(first.file()).ends_with("_0000") &&
                                           !without_image_suffix(first.name).ends_with("_0000"),
                      .takes_volumes = std::ranges::any_of(
                          study.cases, [](const Case& scan) { return scan.facts().frames > 1; })},
      .patch = by_axis<std::int64_t>(options.patch, axes, "patch", 1),
      .labels = labels_of(study)};
  GridRule& grid = spec.preparation.grid;
  grid.spacing = by_axis(options.spacing, axes, "spacing", 0.0);
  spec.mirrored = mirrored_axes(options, study, grid);
  if (start && std::cmp_equal(start->network.axes(), axes) &&
      start->network.stages.front().width == options.width) {
    spec.network = start->network;
  } else {
    spec.network = {
        .stages = plan_stages(used_axes(spec.patch, axes), used_axes(grid.spacing, axes),
                              *options.width, *options.widest),
        .deep_supervision = true};
  }
  spec.network.input_channels = channels.count;
  spec.network.outputs = 1 + std::ssize(spec.labels.values) + spec.flow_channels();
  const nn::PerAxis multiples = spec.network.side_multiples();
  for (int axis = 0; axis < axes; ++axis) {
    std::int64_t& side = spec.patch[3 - axes + axis];
    side = (side + multiples[axis] - 1) / multiples[axis] * multiples[axis];
  }
  if (start && start->preparation.channels() == channels.count) {
    spec.preparation.intensities = start->preparation.intensities;
  }
  return spec;
}

void suggest_sizes(Options& options, const Job& job, const Fit& fit, const Origin& origin,
                   const OptionSet& set) {
  const double budget = budget_of(job);
  const std::optional<ModelSpec>& start = origin.start;
  GridRule rule = origin.grid;
  const bool are_volumes = std::ranges::all_of(fit.study.cases, [](const Case& scan) {
    return scan.facts().frames > 1 && scan.facts().described.time_points == 1;
  });
  if (!start) {
    rule.spacing = rule.usual_spacing;
  }
  const bool is_deep =
      are_volumes && median_sizes(fit.study, fit.training, rule)[0] >= kFewestSlicesFor3d;
  set.suggest(options.dimensions, start     ? static_cast<int>(start->network.axes())
                                  : is_deep ? 3
                                            : 2);
  const int axes = *options.dimensions;
  const auto flat =
      std::ranges::find(fit.study.cases, 1, [](const Case& scan) { return scan.facts().frames; });
  if (axes == 3 && flat != fit.study.cases.end()) {
    throw InputError(
        "{}: it is a single image, and a 3-D network takes volumes; use --dimensions 2",
        flat->place());
  }
  const bool keeps_start = start && std::cmp_equal(start->network.axes(), axes);
  set.suggest(
      options.spacing,
      used_axes(keeps_start ? rule.spacing : planned_spacing(fit, rule, axes, budget), axes));
  rule.spacing = by_axis(options.spacing, axes, "spacing", 0.0);
  Index3 sizes = median_sizes(fit.study, fit.training, rule);
  sizes[0] = axes == 3 ? sizes[0] : 1;
  set.suggest(options.patch,
              used_axes(keeps_start ? start->patch
                                    : patch_within(sizes, rule.spacing, patch_voxels(axes, budget)),
                        axes));
  set.suggest(options.width, start ? start->network.stages.front().width : budget < 3 ? 16 : 32);
  set.suggest(options.widest, std::min(8 * *options.width, kLargestWidth));
}

/// What it costs to segment a case, in training steps.
double steps_to_segment(const ModelSpec& spec, const ImageFacts& facts, std::int64_t batch_size) {
  constexpr double kPassesInStep = 2.5;
  const Index3 sizes = ScanGrid(facts, spec.preparation.grid).resampled_sizes();
  return static_cast<double>(infer::window_count(spec.tiling(), {sizes.begin(), sizes.end()})) /
         (kPassesInStep * static_cast<double>(batch_size));
}

}  // namespace

std::vector<TaskDefault> training_defaults() {
  return {{"precision", "auto"},
          {"lr", "0.003"},
          {"clip-norm", "12"},
          {"batch-size", "", "2 in 3-D, and 8 in 2-D"},
          {"steps", "", "about 10 minutes' worth"},
          {"epochs", "", "as many as --steps makes"}};
}

Indices watched_cases(const ModelSpec& spec, const Fit& fit, std::int64_t batch_size) {
  constexpr double kMostSteps = 20;
  double steps = 0;
  for (const std::int64_t index : fit.validation) {
    steps += steps_to_segment(spec, fit.study[index].facts(), batch_size);
  }
  const auto count = static_cast<std::int64_t>(
      std::ceil(std::ssize(fit.validation) * std::min(1.0, kMostSteps / std::max(steps, 1.0))));
  Indices watched;
  for (const std::int64_t place : spread_indices(std::ssize(fit.validation), count)) {
    watched.push_back(fit.validation[place]);
  }
  return watched;
}

void plan_training(Options& options, const Job& job, const Fit& fit, const Plan& plan) {
  const Origin origin(job, fit.study);
  suggest_sizes(options, job, fit, origin, plan.options);
  const ModelSpec spec = planned_spec(options, fit.study, origin);
  for (const Case& scan : fit.study.cases) {
    if (const std::string cause = grid_mismatch(scan.facts(), spec.preparation.grid);
        !cause.empty()) {
      plan.findings.push_back({FindingKind::unsuited,
                               Severity::error,
                               fmt::format("{}: {}", scan.place(), cause),
                               {scan.name}});
    }
  }
  if (has_errors(plan.findings)) {
    return;
  }
  plan.options.suggest(plan.settings.batch_size, usual_sizes(*options.dimensions).batch_size);

  constexpr double kStepsForEachOfValidation = 30;
  double validation = 0;
  for (const std::int64_t index : watched_cases(spec, fit, plan.settings.batch_size)) {
    validation += steps_to_segment(spec, fit.study[index].facts(), plan.settings.batch_size);
  }
  plan.options.suggest(
      options.steps_per_epoch,
      50 * std::llround(std::clamp(kStepsForEachOfValidation * validation, 250.0, 2000.0) / 50));
  const double work = static_cast<double>(voxel_count(spec.patch) * plan.settings.batch_size) *
                      std::pow(std::max<std::int64_t>(*options.width, 16), 1.5);
  plan.suggest_steps(
      100 * std::llround(std::clamp(budget_of(job) * kUsualWork / work, 100.0, 250000.0) / 100));
}

ModelSpec fitted_spec(const Options& options, const Job& job, const Fit& fit) {
  const Origin origin(job, fit.study);
  ModelSpec spec = planned_spec(options, fit.study, origin);
  const std::optional<ModelSpec>& start = origin.start;
  if (!start || start->preparation.channels() != spec.preparation.channels() ||
      options.normalize != "auto") {
    spec.preparation.intensities =
        fitted_intensities(fit.study, fit.training, spec.preparation.channels(), options.normalize);
  }
  if (spec.labels.are_instances) {
    spec.smallest_object = smallest_object(fit.study, fit.training, spec.preparation.grid);
  }
  return spec;
}

}  // namespace fovea::segment
