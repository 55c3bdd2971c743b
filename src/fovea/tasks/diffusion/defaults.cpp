#include "fovea/tasks/diffusion/defaults.h"

#include <algorithm>
#include <numeric>

#include "fovea/base/log.h"
#include "fovea/weights/pytorch/weights.h"
#include "fovea/workflow/training_session.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kDefaultSteps = 2000;
constexpr std::int64_t kDeepestSide = 8;

Layout small_layout(const EventShape& shape) {
  Layout layout{.width = 32, .multipliers = {1}, .blocks = 1};
  for (std::int64_t side = std::max(shape.height, shape.width);
       side > kDeepestSide && layout.levels() < 10; side = (side + 1) / 2) {
    layout.multipliers.push_back(layout.levels() < 3 ? 2 : 4);
  }
  return layout;
}

void follow_model_settings(const ModelSettings& start, const OptionSet& given, Options& options) {
  given.suggest(options.objective, objective_name(start.objective));
  given.suggest(options.transform, start.target_transform.name);
  given.suggest(options.condition_transform, start.condition_transform.name);
  if (!given.given(options.noise_schedule)) {
    options.starting_schedule = start.schedule;
  }
}

/// From the sides in `options.attention` to the layout's levels.
void settle_attention(Options& options, const EventShape& shape) {
  Layout& layout = options.layout;
  const std::int64_t top_side = layout.padded(std::max(shape.height, shape.width));
  std::vector<std::int64_t> sides(layout.levels());
  std::vector<std::int64_t> levels;
  for (std::int64_t level = 0; level < layout.levels(); ++level) {
    sides[level] = top_side >> level;
    if (std::ranges::count(options.attention, sides[level]) > 0) {
      levels.push_back(level);
    }
  }
  for (const std::int64_t side : options.attention) {
    if (side != 0 && std::ranges::count(sides, side) == 0) {
      log_warning(fmt::format("--attention {} has no effect, as the levels have the sides {}", side,
                              json_text(sides)));
    }
  }
  layout.attention_levels = levels;
}

std::vector<std::int64_t> preset_attention(const Options& options, const EventShape& shape) {
  if (!options.starting_layout) {
    return {options.model == "unet" ? 16 : 0};
  }
  std::vector<std::int64_t> sides = options.starting_layout->attention_levels;
  for (std::int64_t& level : sides) {
    level = options.layout.padded(std::max(shape.height, shape.width)) >>
            std::clamp<std::int64_t>(level, 0, 62);
  }
  return sides.empty() ? std::vector<std::int64_t>{0} : sides;
}

}  // namespace

void follow_starting_weights(const TrainingSession& session, Options& options) {
  const Path& file = session.init().file;
  if (file.empty() || !session.needs_starting_weights()) {
    return;
  }
  if (!std::filesystem::is_directory(file) && !is_model_file(file)) {
    options.starting_layout = layout_of_weights(read_weights(file).weights, file.string());
    return;
  }
  const ModelSettings start = settings_of_model(read_model_info(file), file.string());
  options.starting_layout = start.layout;
  follow_model_settings(start, session.options(), options);
}

void settle_layout(Options& options, const OptionSet& given, const EventSet& set) {
  const Layout preset = options.starting_layout.value_or(
      options.model == "unet" ? Layout() : small_layout(set.shape));
  Layout& layout = options.layout;
  layout.condition_channels = set.shape.condition_channels;
  layout.target_channels = set.shape.target_channels;
  layout.labels = preset.labels == 0 && set.label_count == 1 ? 0 : set.label_count;
  given.suggest(layout.width, preset.width);
  given.suggest(layout.multipliers, preset.multipliers);
  given.suggest(layout.blocks, preset.blocks);
  given.suggest(layout.norm_groups, std::gcd(layout.width, preset.norm_groups));
  require_valid(layout);
  given.suggest(options.attention, preset_attention(options, set.shape));
  settle_attention(options, set.shape);
}

void suggest_training(TrainingSession& session, const EventShape& shape, std::int64_t events) {
  const OptionSet& given = session.options();
  TrainSettings& settings = session.settings();
  const std::int64_t pixels = shape.height * shape.width;
  const std::int64_t batch_pixels = session.machine().device.is_cpu() ? 1 << 15 : 1 << 18;
  given.suggest(settings.batch_size, std::clamp<std::int64_t>(batch_pixels / pixels, 4, 32));
  session.suggest_steps(kDefaultSteps);
  // Without the warm-up, a short run's average would still hold much of the random start.
  given.suggest(settings.ema, 0.999);
  // An epoch of a few steps takes less time than validating after it.
  const std::int64_t epoch_steps = (events + settings.batch_size - 1) / settings.batch_size;
  const std::int64_t epochs = settings.steps ? *settings.steps / epoch_steps : settings.epochs;
  given.suggest(settings.validate_every,
                std::max<std::int64_t>(std::min(50 / epoch_steps, epochs / 20), 1));
}

}  // namespace fovea::diffusion
