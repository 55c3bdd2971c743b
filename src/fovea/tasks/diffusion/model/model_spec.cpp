#include "fovea/tasks/diffusion/model/model_spec.h"

#include <algorithm>

#include "fovea/base/error.h"

namespace fovea::diffusion {
namespace {

void require_valid_schedule(const NoiseSchedule& schedule) {
  const auto [low, high] = std::minmax(schedule.first_beta, schedule.last_beta);
  if (schedule.steps < 2 || schedule.steps > kMostNoiseSteps || low <= 0 || high >= 1) {
    throw InputError("the noise schedule is {}; expected 2 to {} steps and betas between 0 and 1",
                     json_text(fields_to_json(schedule)), kMostNoiseSteps);
  }
}

void require_valid_transform(const FieldTransform& transform, std::int64_t channels) {
  const bool standardises = (transform.name == "standardize" || transform.takes_log1p()) &&
                            std::ssize(transform.mean) == channels &&
                            std::ssize(transform.standard_deviation) == channels &&
                            std::ranges::min(transform.standard_deviation) > 0;
  if (!standardises && transform.name != "none") {
    throw InputError(
        "the transform is {}; expected a mean and a standard deviation for {} channels",
        json_text(fields_to_json(transform)), channels);
  }
}

}  // namespace

Normalization FieldTransform::normalization() const {
  if (name == "none") {
    return {};
  }
  return {.log1p = takes_log1p(), .mean = mean, .standard_deviation = standard_deviation};
}

ModelInfo to_model_info(const ModelSpec& spec) {
  ModelInfo info{.task = "diffusion", .preprocessing = fields_to_json(spec)};
  info.preprocessing["reading"] = reading_to_json(spec.reading);
  info.architecture["name"] = "unet";
  info.architecture.update(fields_to_json(spec.sizes));
  info.architecture["objective"] = objective_name(spec.objective);
  info.architecture["noise_schedule"] = fields_to_json(spec.schedule);
  for (std::int64_t label = 0; label < spec.label_count(); ++label) {
    info.classes.push_back(std::to_string(label));
  }
  return info;
}

ModelSpec to_model_spec(const ModelInfo& info, const std::string& source) {
  return read_metadata(source, [&] {
    ModelSpec spec{.objective = parse_objective(info.architecture.at("objective"))};
    fields_from_json(spec.sizes, info.architecture);
    fields_from_json(spec.schedule, info.architecture.at("noise_schedule"));
    fields_from_json(spec, info.preprocessing);
    reading_from_json(spec.reading, info.preprocessing.at("reading"));
    require_valid(spec.sizes);
    require_valid_schedule(spec.schedule);
    require_valid_transform(spec.condition_transform, spec.sizes.condition_channels);
    require_valid_transform(spec.target_transform, spec.sizes.target_channels);
    if (spec.grid) {
      spec.grid->source = "the grid of " + source;
      require_valid(*spec.grid);
    }
    return spec;
  });
}

ModelSpec to_model_spec(const ModelFile& model) {
  return to_model_spec(model.info, model.path.string());
}

}  // namespace fovea::diffusion
