#include "fovea/tasks/diffusion/model/importing.h"

#include <fmt/ranges.h>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/train/run/weights.h"

namespace fovea::diffusion {
namespace {

void require_places(const StateDict& weights, const StateDict& places, const std::string& source) {
  std::vector<std::string> strays;
  for (const auto& [name, tensor] : weights) {
    if (!places.contains(name)) {
      strays.push_back(fmt::format("'{}' [{}]", name, fmt::join(tensor.sizes(), ", ")));
    }
  }
  if (!strays.empty()) {
    throw InputError("{}: the U-Net has no place for {}", source, join_first(strays, 10));
  }
}

FieldTransform stated_transform(const Options& options, std::int64_t channels) {
  const std::int64_t needed = options.transform == "none" ? 0 : channels;
  if (std::ssize(options.target_mean) != needed || std::ssize(options.target_deviation) != needed) {
    throw InputError("--transform {} takes {} values each in --target-mean and --target-deviation",
                     options.transform, needed);
  }
  return {options.transform, options.target_mean, options.target_deviation};
}

}  // namespace

ModelFile import_model(const ImportRequest& request, Options& options, const OptionSet& given) {
  const std::string source = request.source.string();
  if (!request.model.empty() && request.model != "unet" && request.model != "unet-small") {
    throw InputError("--model: '{}' is not one of unet, unet-small", request.model);
  }
  UNetSizes sizes = sizes_of_weights(request.weights, source);
  if (given.given(options.sizes.norm_groups)) {
    sizes.norm_groups = options.sizes.norm_groups;
  }
  UNet network(sizes);
  require_places(request.weights, state_of(network), source);
  load_strict(network, request.weights, source);

  if (options.noise_schedule.empty()) {
    throw InputError(
        "{}: weights do not record their noise schedule; give --noise-schedule standard or "
        "heavy-ion",
        source);
  }
  settle_schedule(options, given);
  // Weights do not record their size either, so a crop that they need would never be missed.
  inherit_reading(options.reading,
                  {.crop = options.noise_schedule == "heavy-ion" ? kHeavyIonCrop : "none"});
  parse_crop(options.reading.crop);
  if (options.reading.label_rule == "auto") {
    const bool in_names = sizes.labels > 1 && options.reading.label_dataset.empty();
    options.reading.label_rule = in_names ? "digit" : "none";
  }
  const ModelSpec spec{.sizes = sizes,
                       .schedule = options.schedule,
                       .objective = parse_objective(options.objective),
                       .reading = options.reading,
                       .target_transform = stated_transform(options, sizes.target_channels)};
  return {to_model_info(spec), copy_to_cpu(state_of(network))};
}

}  // namespace fovea::diffusion
