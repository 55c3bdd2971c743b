#include "fovea/tasks/superres/model/starting_network.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/tasks/superres/model/model_spec.h"

namespace fovea::superres {
namespace {

constexpr int kBlocksOnCpu = 4;

Architecture base_architecture(const Options& options, const Job& job,
                               const std::optional<StartingPoint>& start) {
  if (start && (options.model.empty() || options.model == start->architecture.name)) {
    return start->architecture;
  }
  const std::string baseline = options.scales.size() > 1 ? "mdsr-baseline" : "edsr-baseline";
  Architecture base = named_architecture(options.model.empty() ? baseline : options.model);
  if (options.model.empty() && job.machine.device.is_cpu()) {
    base.blocks = kBlocksOnCpu;
  }
  if (start) {
    base.branches = start->architecture.branches;
  }
  return base;
}

Architecture settled_architecture(const Options& options) {
  Architecture architecture = with_options(named_architecture(options.model), options);
  architecture.halve_blocks = options.halve_blocks;
  architecture.halve_width = options.halve_width;
  architecture.branches_read_body = options.branch_input == "body";
  return architecture;
}

/// A frozen part that has never learned would stay random.
void require_trained_predecessors(const Architecture& wanted,
                                  const std::optional<StartingPoint>& start, const Path& source) {
  if (!start) {
    throw InputError(
        "--branches: a branch learns on top of a trained model; name one with --init, "
        "or train all of them at once with --joint");
  }
  const Architecture& found = start->architecture;
  if (wanted.branches > found.branches + 1) {
    throw InputError(
        "--branches: branches are added one at a time, so the next after {} is {}, "
        "not {}",
        source.string(), found.branches + 1, wanted.branches);
  }
  if (wanted.scales != found.scales) {
    throw InputError("--branches: {} is a master for {}, not for {}", source.string(),
                     scales_text(found.scales), scales_text(wanted.scales));
  }
}

/// Each channel's mean over the HR images, as a share of the range.
std::vector<double> channel_means(const Pairs& pairs, const Indices& indices,
                                  std::int64_t channels) {
  at::Tensor total = at::zeros({channels}, at::kDouble);
  double pixels = 0;
  for (const std::int64_t index : indices) {
    const ImageFacts& facts = pairs.study()[index].facts();
    const auto count = static_cast<double>(std::max<std::int64_t>(facts.counts[0], 1));
    const at::Tensor mean =
        at::tensor(facts.sums, at::kDouble).slice(0, 0, colour_channels(facts)) /
        (count * pairs.ranges().levels_of(facts).peak);
    total += count * match_channels(mean.view({-1, 1, 1}), channels, 1).flatten();
    pixels += count;
  }
  total /= pixels;
  return {total.const_data_ptr<double>(), total.const_data_ptr<double>() + channels};
}

}  // namespace

std::optional<StartingPoint> starting_point(const Job& job) {
  if (!job.start || job.init.partial) {
    return std::nullopt;
  }
  const std::string source = job.init.file.string();
  if (job.start->info.task.empty()) {
    return StartingPoint{architecture_of_weights(job.start->weights, source)};
  }
  const ModelSpec spec = to_model_spec(job.start->info, source);
  return StartingPoint{spec.architecture, spec.range, spec.network_range};
}

std::vector<int> scales_to_train(const Options& options, const Job& job) {
  if (!options.scales.empty()) {
    return options.scales;
  }
  if (const std::optional<StartingPoint> start = starting_point(job)) {
    return start->architecture.scales;
  }
  const Architecture named =
      options.model.empty() ? Architecture() : named_architecture(options.model);
  return named.is_multi_scale() ? named.scales : std::vector<int>();
}

void settle_network_options(Options& options, const Job& job, std::int64_t image_channels) {
  if (job.init.pretrained) {
    throw InputError(
        "--pretrained: there are no ImageNet weights for EDSR; name a file with --init");
  }
  const std::optional<StartingPoint> start = starting_point(job);
  const Architecture sizes = with_options(base_architecture(options, job, start), options);
  options.model = sizes.name;
  options.blocks = sizes.blocks;
  options.width = sizes.width;
  if (sizes.is_rcan()) {
    options.groups = sizes.groups;
    options.reduction = sizes.reduction;
  } else if (sizes.is_rdn()) {
    options.layers = sizes.layers;
    options.growth = sizes.growth;
  }
  options.residual_scale = sizes.residual_scale;
  options.branches = sizes.branches;
  options.channels = options.channels.value_or(start ? start->architecture.channels
                                                     : static_cast<int>(image_channels));
  options.network_range =
      options.network_range.value_or(start ? start->network_range.value_or(255) : 255);
  if (start) {
    const Architecture& found = start->architecture;
    job.options->suggest(options.halve_blocks, found.halve_blocks);
    job.options->suggest(options.halve_width, found.halve_width);
    job.options->suggest(options.branch_input, found.branches_read_body ? "body" : "shuffle");
  }
  const Architecture architecture = settled_architecture(options);
  check_architecture(architecture);
  // A run that resumes names a file without reading it, and a partial start may hold anything.
  if (architecture.branches > 0 && !options.joint && (start || job.init.file.empty())) {
    require_trained_predecessors(architecture, start, job.init.file);
  }
}

std::shared_ptr<Network> make_network(const Options& options, const Pairs& pairs,
                                      const Indices& training, std::int64_t seed) {
  const Architecture architecture = settled_architecture(options);
  const bool is_8_bit_rgb =
      architecture.channels == 3 && pairs.ranges().deepest().type == at::kByte;
  const std::vector<double> mean =
      is_8_bit_rgb ? div2k_mean() : channel_means(pairs, training, architecture.channels);
  at::manual_seed(Key(seed).with("weights").bits());
  auto network = std::make_shared<Network>(architecture, options.network_range.value_or(255), mean);
  for (int branch = 1; branch <= architecture.branches && options.branch_start == "zero";
       ++branch) {
    network->silence_branch(branch);
  }
  if (!options.joint) {
    network->freeze_earlier_branches();
  }
  return network;
}

}  // namespace fovea::superres
