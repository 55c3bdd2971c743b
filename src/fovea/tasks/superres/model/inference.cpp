#include "fovea/tasks/superres/model/inference.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"

namespace fovea::superres {
namespace {

std::int64_t fitting_tile_size(const Architecture& architecture, int scale, std::int64_t overlap) {
  constexpr double kActivationValues = 32 << 20;
  const auto side =
      static_cast<std::int64_t>(std::sqrt(kActivationValues / architecture.width) / scale);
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

/// Adding the same to R, G and B changes luma by 219/255 of it, and leaves Cb and Cr alone.
Enlarger on_luma_of_rgb(Enlarger grey, const Levels& levels, Edge edge) {
  const Enlarger colour = bicubic_enlarger(grey.scale, levels, edge);
  grey.overlap = std::max(grey.overlap, colour.overlap);
  grey.run = [run = grey.run, colour, peak = levels.peak](const at::Tensor& low) {
    constexpr double kRgbPerLuma = 255.0 / 219;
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

Enlarger enlarger_of_model(const Inference& inference, const Model& model, int scale,
                           const Levels& levels, std::int64_t image_channels) {
  if (!model.network) {
    return bicubic_enlarger(scale, levels, inference.edge);
  }
  const bool has_own_range = model.range && model.range->type == levels.type;
  Enlarger enlarger = network_enlarger(model.network, scale,
                                       has_own_range ? model.range->peak : levels.peak, inference);
  if (image_channels == model.network->architecture().channels) {
    return enlarger;
  }
  if (image_channels == 1) {
    return on_repeated_grey(enlarger);
  }
  return image_channels == 3 ? on_luma_of_rgb(enlarger, levels, inference.edge)
                             : on_each_channel(enlarger);
}

bool model_has_scale(const Model& model, int scale) {
  return !model.network || std::ranges::count(model.network->architecture().scales, scale) > 0;
}

}  // namespace

std::optional<std::int64_t> Inference::channels() const {
  std::optional<std::int64_t> shared;
  for (const Model& model : models) {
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

std::vector<int> Inference::scales() const {
  const auto first =
      std::ranges::find_if(models, [](const Model& model) { return !!model.network; });
  if (first == models.end()) {
    return {};
  }
  std::vector<int> shared = first->network->architecture().scales;
  const int first_scale = shared.front();
  for (const Model& model : models) {
    std::erase_if(shared, [&](int scale) { return !model_has_scale(model, scale); });
  }
  if (shared.empty()) {
    require_scale(first_scale);
  }
  return shared;
}

void Inference::require_scale(int scale) const {
  for (const Model& model : models) {
    if (!model_has_scale(model, scale)) {
      throw InputError("{}: the model lacks the scale x{}; it has {}", model.name, scale,
                       scales_text(model.network->architecture().scales));
    }
  }
}

Enlarger Inference::enlarger(int scale, const Levels& levels, std::int64_t image_channels) const {
  std::vector<Enlarger> members;
  members.reserve(models.size());
  for (const Model& model : models) {
    members.push_back(enlarger_of_model(*this, model, scale, levels, image_channels));
  }
  Enlarger mean = mean_of(members);
  mean.tile_size = options.tile_size.value_or(mean.tile_size);
  if (options.chop) {
    mean = with_chop(mean);
  }
  return options.self_ensemble ? with_self_ensemble(mean) : mean;
}

Enlarger bicubic_enlarger(int scale, const Levels& levels, Edge edge) {
  return {.scale = scale, .overlap = kBicubicReach, .run = [=](const at::Tensor& low) {
            return enlarge_bicubic(low, scale, levels, edge).unsqueeze(0);
          }};
}

}  // namespace fovea::superres
