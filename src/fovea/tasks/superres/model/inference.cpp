#include "fovea/tasks/superres/model/inference.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/infer/symmetries.h"

namespace fovea::superres {
namespace {

std::int64_t fitting_tile_size(const Architecture& architecture, int scale, std::int64_t overlap) {
  constexpr double kActivationValues = 32 << 20;
  // RDN keeps every block's result, and then joins them.
  const int channels =
      std::max(architecture.width * scale * scale,
               architecture.is_rdn() ? 2 * architecture.blocks * architecture.width : 0);
  const auto side = static_cast<std::int64_t>(std::sqrt(kActivationValues / channels));
  // Below the size of the overlap, nearly all the work would be thrown away.
  return std::max({std::min<std::int64_t>(side - 2 * overlap, 512), overlap, std::int64_t{16}});
}

Enlarger network_enlarger(const std::shared_ptr<Network>& network, int scale, double peak,
                          const Inference& inference) {
  const Architecture& architecture = network->architecture();
  const std::int64_t overlap = inference.options.overlap.value_or(reach_of(architecture, scale));
  const double gain = network->range() / peak;
  const auto run = [network, scale, gain, machine = inference.machine](const at::Tensor& low) {
    const torch::NoGradGuard no_grad;
    const Autocast autocast(machine);
    const at::Tensor input = (low.unsqueeze(0) * gain).to(machine.device);
    return (at::cat(network->forward(input, scale)) / gain).cpu();
  };
  return {.scale = scale,
          .overlap = overlap,
          .tile_size = fitting_tile_size(architecture, scale, overlap),
          .run = run};
}

Enlarger on_luma_of_rgb(Enlarger grey, const Levels& levels, Edge edge) {
  const Enlarger colour = bicubic_enlarger(grey.scale, levels, edge);
  grey.overlap = std::max(grey.overlap, colour.overlap);
  grey.run = [run = grey.run, colour, peak = levels.peak](const at::Tensor& low) {
    const at::Tensor base = colour.run(low)[0];
    at::Tensor branches = run(luma(low, peak)).repeat({1, 3, 1, 1}) * kRgbPerLuma;
    branches[0] += base - luma(base, peak) * kRgbPerLuma;
    return branches;
  };
  return grey;
}

Enlarger on_each_channel(Enlarger grey) {
  grey.run = [run = grey.run](const at::Tensor& low) {
    std::vector<at::Tensor> channels = low.split(1);
    std::ranges::transform(channels, channels.begin(), run);
    return at::cat(channels, 1);
  };
  return grey;
}

Enlarger on_repeated_grey(Enlarger rgb) {
  rgb.run = [run = rgb.run](const at::Tensor& low) {
    return run(low.expand({3, -1, -1})).mean(1, true);
  };
  return rgb;
}

Enlarger enlarger_of_model(const Inference& inference, const Member& model, int scale,
                           const Levels& levels, std::int64_t image_channels) {
  if (!model.network) {
    return bicubic_enlarger(scale, levels, inference.edge);
  }
  Enlarger enlarger = network_enlarger(model.network, scale, model.peak_for(levels), inference);
  if (image_channels == model.network->architecture().channels) {
    return enlarger;
  }
  if (image_channels == 1) {
    return on_repeated_grey(enlarger);
  }
  return image_channels == 3 ? on_luma_of_rgb(enlarger, levels, inference.edge)
                             : on_each_channel(enlarger);
}

int branches_of(const Member& model) {
  return model.network ? model.network->architecture().branches : 0;
}

/// So that it can be averaged with a model that has `count` more branches.
infer::DenseModel with_silent_branches(const infer::DenseModel& run, int count) {
  if (count == 0) {
    return run;
  }
  return [run, count](const at::Tensor& low) {
    return at::constant_pad_nd(run(low), {0, 0, 0, 0, 0, 0, 0, count});
  };
}

Member load_member(const ModelFile& file, at::Device device) {
  if (file.weights.empty() && file.info.architecture.value("name", Json()) == kBicubicName) {
    return {.name = kBicubicName};
  }
  const std::string source = file.path.string();
  const ModelSpec spec = to_model_spec(file.info, source);
  Member member{load_network(spec, file.weights, source), spec.range, spec.degradation, source};
  member.network->to(device);
  member.network->eval();
  return member;
}

bool model_has_scale(const Member& model, int scale) {
  return !model.network || std::ranges::count(model.network->architecture().scales, scale) > 0;
}

}  // namespace

std::optional<std::int64_t> Inference::channels() const {
  std::optional<std::int64_t> shared;
  for (const Member& model : members) {
    if (!model.network) {
      continue;
    }
    const int own = model.network->architecture().channels;
    if (shared && *shared != own) {
      throw InputError("{}: its number of channels is {}, but that of the models before it is {}",
                       model.name, own, *shared);
    }
    shared = own;
  }
  return shared;
}

bool Inference::takes(std::int64_t image_channels) const {
  const std::int64_t own = channels().value_or(1);
  return own == 1 || channels_convert(image_channels, own);
}

bool Inference::has_branches() const { return std::ranges::any_of(members, branches_of); }

std::vector<int> Inference::scales() const {
  const auto first =
      std::ranges::find_if(members, [](const Member& model) { return !!model.network; });
  if (first == members.end()) {
    return {};
  }
  std::vector<int> shared = first->network->architecture().scales;
  const int first_scale = shared.front();
  for (const Member& model : members) {
    std::erase_if(shared, [&](int scale) { return !model_has_scale(model, scale); });
  }
  if (shared.empty()) {
    require_scale(first_scale);
  }
  return shared;
}

void Inference::require_scale(int scale) const {
  for (const Member& model : members) {
    if (!model_has_scale(model, scale)) {
      throw InputError("{}: the model lacks the scale x{}; it has {}", model.name, scale,
                       scales_text(model.network->architecture().scales));
    }
  }
}

Enlarger Inference::enlarger(int scale, const Levels& levels, std::int64_t image_channels) const {
  Enlarger mean{.scale = scale};
  int branches = 0;
  for (const Member& model : members) {
    branches = std::max(branches, branches_of(model));
  }
  std::vector<infer::DenseModel> runs;
  for (const Member& model : members) {
    const Enlarger own = enlarger_of_model(*this, model, scale, levels, image_channels);
    mean.overlap = std::max(mean.overlap, own.overlap);
    mean.tile_size = runs.empty() ? own.tile_size : std::min(mean.tile_size, own.tile_size);
    runs.push_back(with_silent_branches(own.run, branches - branches_of(model)));
  }
  mean.run = infer::mean_of(std::move(runs));
  mean.tile_size = options.tile_size.value_or(mean.tile_size);
  if (options.chop) {
    mean = with_chop(mean);
  }
  if (options.self_ensemble) {
    mean.run = infer::with_symmetries(mean.run, infer::square_symmetries());
  }
  return mean;
}

Inference inference_of(const Job& job) {
  Inference inference{.machine = job.machine};
  for (const ModelFile& file : job.models) {
    inference.members.push_back(load_member(file, job.machine.device));
  }
  // Both refuse models that do not go together.
  inference.channels();
  inference.scales();
  return inference;
}

at::Tensor enlarge_pair(const Inference& inference, const Pair& pair, int scale) {
  const Enlarger enlarger = inference.enlarger(scale, pair.low.levels, pair.low.values.size(0));
  return in_units_of(enlarge_whole(enlarger, pair.low.values), pair.low.levels, pair.high.levels);
}

Enlarger bicubic_enlarger(int scale, const Levels& levels, Edge edge) {
  return {.scale = scale, .overlap = kBicubicReach, .run = [=](const at::Tensor& low) {
            return enlarge_bicubic(low, scale, levels, edge).unsqueeze(0);
          }};
}

}  // namespace fovea::superres
