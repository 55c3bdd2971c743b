#include "fovea/tasks/superres/model/starting_network.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea::superres {
namespace {

constexpr int kBlocksOnCpu = 4;

Architecture base_architecture(const Options& options, const TrainingSession& session,
                               const std::optional<StartingWeights>& start) {
  if (start && (options.model.empty() || options.model == start->architecture.name)) {
    return start->architecture;
  }
  const std::string baseline = options.scales.size() > 1 ? "mdsr-baseline" : "edsr-baseline";
  Architecture base = named_architecture(options.model.empty() ? baseline : options.model);
  if (options.model.empty() && session.machine().device.is_cpu()) {
    base.blocks = kBlocksOnCpu;
  }
  if (start) {
    base.scales = start->architecture.scales;
    base.branches = start->architecture.branches;
  } else if (!base.is_multi_scale()) {
    base.scales = scales_for_data(options, session.data().data);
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
                                  const std::optional<StartingWeights>& start) {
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
        start->source, found.branches + 1, wanted.branches);
  }
  if (wanted.scales != found.scales) {
    throw InputError("--branches: {} is a master for {}, not for {}", start->source,
                     scales_text(found.scales), scales_text(wanted.scales));
  }
}

}  // namespace

std::optional<StartingWeights> read_starting_weights(const TrainingSession& session) {
  const InitOptions& init = session.init();
  if (init.pretrained) {
    throw InputError(
        "--pretrained: there are no ImageNet weights for EDSR; name a file with --init");
  }
  if (init.file.empty() || init.partial || !session.needs_starting_weights()) {
    return std::nullopt;
  }
  StartingWeights start{.source = init.file.string()};
  if (std::filesystem::is_directory(init.file) || is_model_file(init.file)) {
    const ModelFile file = read_model(init.file);
    const ModelFacts facts = model_facts(file.info, start.source);
    start.weights = file.weights;
    start.architecture = facts.architecture;
    start.range = facts.range;
    start.network_range = facts.network_range;
  } else {
    start.weights = read_weights(init.file).weights;
    start.architecture = architecture_of_weights(start.weights, start.source);
  }
  return start;
}

void settle_network_options(Options& options, const TrainingSession& session,
                            const std::optional<StartingWeights>& start) {
  const Architecture sizes = with_options(base_architecture(options, session, start), options);
  options.model = sizes.name;
  options.scales = sizes.scales;
  options.blocks = sizes.blocks;
  options.width = sizes.width;
  options.residual_scale = sizes.residual_scale;
  options.branches = sizes.branches;
  options.network_range =
      options.network_range.value_or(start ? start->network_range.value_or(255) : 255);
  if (start) {
    const Architecture& found = start->architecture;
    options.channels = options.channels.value_or(found.channels);
    session.options().suggest(options.halve_blocks, found.halve_blocks);
    session.options().suggest(options.halve_width, found.halve_width);
    session.options().suggest(options.branch_input, found.branches_read_body ? "body" : "shuffle");
  }

  const Architecture architecture = settled_architecture(options);
  check_architecture(architecture);
  if (architecture.branches > 0 && !options.joint && !session.init().partial &&
      session.needs_starting_weights()) {
    require_trained_predecessors(architecture, start);
  }
}

std::shared_ptr<Network> make_starting_network(const Options& options, const TrainingData& data,
                                               const std::optional<StartingWeights>& start,
                                               std::int64_t seed) {
  const Architecture architecture = settled_architecture(options);
  const DataRange range = data.images->ranges().deepest();
  const bool is_8_bit_rgb = architecture.channels == 3 && range.type == at::kByte;
  const std::vector<double> mean =
      is_8_bit_rgb ? div2k_mean()
                   : data.images->mean_of(data.sources_in(Subset::train), architecture.channels);

  at::manual_seed(Key(seed).with("weights").bits());
  auto network = std::make_shared<Network>(architecture, options.network_range.value_or(255), mean);
  for (int branch = 1; branch <= architecture.branches && options.branch_start == "zero";
       ++branch) {
    network->silence_branch(branch);
  }
  if (start) {
    warm_start(*network, start->weights, start->source);
  }
  if (!options.joint) {
    network->freeze_earlier_branches();
  }
  return network;
}

}  // namespace fovea::superres
