#include "fovea/tasks/diffusion/model/model.h"

#include <algorithm>

#include "fovea/base/error.h"

namespace fovea::diffusion {
namespace {

NoiseSchedule schedule_from_json(const Json& json) {
  const NoiseSchedule schedule{json.at("steps"), json.at("first_beta"), json.at("last_beta")};
  const auto [low, high] = std::minmax(schedule.first_beta, schedule.last_beta);
  if (schedule.steps < 2 || schedule.steps > kMostNoiseSteps || low <= 0 || high >= 1) {
    throw InputError("the noise schedule is {}; expected 2 to {} steps and betas between 0 and 1",
                     json_text(json), kMostNoiseSteps);
  }
  return schedule;
}

}  // namespace

ModelInfo to_model_info(const ModelSettings& settings) {
  ModelInfo info{.task = "diffusion"};
  info.architecture["name"] = "unet";
  info.architecture.update(layout_to_json(settings.layout));
  info.architecture["objective"] = objective_name(settings.objective);
  info.architecture["noise_schedule"] = {{"steps", settings.schedule.steps},
                                         {"first_beta", settings.schedule.first_beta},
                                         {"last_beta", settings.schedule.last_beta}};
  for (std::int64_t label = 0; label < std::max<std::int64_t>(settings.layout.labels, 1); ++label) {
    info.classes.push_back(std::to_string(label));
  }
  info.preprocessing = {{"reading", reading_to_json(settings.reading)},
                        {"condition_transform", transform_to_json(settings.condition_transform)},
                        {"target_transform", transform_to_json(settings.target_transform)},
                        {"height", settings.height},
                        {"width", settings.width},
                        {"grid", settings.grid ? grid_to_json(*settings.grid) : Json()}};
  return info;
}

ModelSettings settings_of_model(const ModelInfo& info, const std::string& source) try {
  const Json& preprocessing = info.preprocessing;
  ModelSettings settings{.layout = layout_from_json(info.architecture),
                         .schedule = schedule_from_json(info.architecture.at("noise_schedule")),
                         .objective = parse_objective(info.architecture.at("objective")),
                         .height = preprocessing.at("height"),
                         .width = preprocessing.at("width")};
  inherit_reading(settings.reading, preprocessing.at("reading"));
  settings.condition_transform = transform_from_json(preprocessing.at("condition_transform"),
                                                     settings.layout.condition_channels);
  settings.target_transform =
      transform_from_json(preprocessing.at("target_transform"), settings.layout.target_channels);
  if (!preprocessing.at("grid").is_null()) {
    settings.grid = grid_from_json(preprocessing.at("grid"), "the grid of " + source);
  }
  return settings;
} catch (const InputError& failure) {
  throw InputError("{}: {}", source, failure.what());
} catch (const Json::exception& failure) {
  throw InputError("{}: its metadata are not a diffusion model's: {}", source, failure.what());
}

}  // namespace fovea::diffusion
