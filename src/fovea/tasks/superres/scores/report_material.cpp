#include "fovea/tasks/superres/scores/report_material.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include <algorithm>

#include "fovea/score/bootstrap.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::superres {
namespace {

constexpr std::int64_t kShownImages = 4;
/// In HR pixels. Differences between methods are too fine to see in a whole image.
constexpr std::int64_t kDetailSide = 96;
/// In LR pixels: what the network sees around a detail.
constexpr std::int64_t kDetailContext = 16;

/// The window of the LR image that has the most edges, with its context.
Tile busiest_window(const at::Tensor& low, int scale) {
  const std::int64_t height = low.size(1);
  const std::int64_t width = low.size(2);
  const std::int64_t side =
      std::min({std::max<std::int64_t>(kDetailSide / scale, 8), height, width});
  const auto span = [&](std::int64_t start, std::int64_t length) {
    return Span{std::max<std::int64_t>(start - kDetailContext, 0),
                std::min(start + side + kDetailContext, length), start, start + side};
  };
  if (side < 4) {
    return {span(0, height), span(0, width)};
  }
  const std::int64_t stride = side / 2;
  const at::Tensor edges =
      at::avg_pool2d(sobel_energy(low.mean(0, true)).sqrt_(), side - 2, stride)[0];
  const auto best = edges.argmax().item<std::int64_t>();
  return {span(best / edges.size(1) * stride, height), span(best % edges.size(1) * stride, width)};
}

Pair cut_pair(const Pair& pair, const Tile& tile, int scale) {
  return {{tile.source(pair.low.values).contiguous(), pair.low.levels},
          {tile.place(pair.high.values, scale), pair.high.levels}};
}

/// Where nearly all of these absolute values fit.
ColourScale scale_of_errors(const at::Tensor& errors) {
  return {Colours::errors, 0, at::nanquantile(errors.flatten(), 0.995).item<double>()};
}

std::vector<Panel> detail_panels(const Inference& inference, const Pair& whole, int scale) {
  const Tile tile = busiest_window(whole.low.values, scale);
  const Pair pair = cut_pair(whole, tile, scale);
  const at::Tensor& truth = pair.high.values;
  const Levels& levels = pair.high.levels;
  const at::Tensor branches = tile.kept(enlarge_pair(inference, pair, scale), scale);
  const at::Tensor ours = quantize(branches.sum(0), levels);
  const at::Tensor bicubic = quantize(
      tile.kept(enlarge_bicubic(pair.low.values, scale, pair.low.levels, inference.edge), scale) *
          (levels.peak / pair.low.levels.peak),
      levels);

  // Deep images seldom fill their range.
  const bool is_stretched = levels.type != at::kByte && truth.max().gt(truth.min()).item<bool>();
  const double black = is_stretched ? truth.min().item<double>() : 0;
  const double white = is_stretched ? truth.max().item<double>() : levels.peak;
  const auto picture = [&](const std::string& caption, const at::Tensor& values) {
    const at::Tensor planes = values.size(0) == 3 ? values : values.mean(0, true);
    Panel panel = picture_panel(caption, (planes.permute({1, 2, 0}) - black) / (white - black),
                                values.size(1));
    panel.shows_pixels = true;
    return panel;
  };
  const at::Tensor errors = (at::stack({bicubic, ours}) - truth).abs_().mean(1);
  const ColourScale error_scale = scale_of_errors(errors);
  std::vector<Panel> panels = {picture("bicubic", bicubic), picture("ours", ours),
                               picture("truth", truth),
                               field_panel("bicubic’s residual", errors[0], error_scale),
                               field_panel("our residual", errors[1], error_scale)};
  for (std::int64_t branch = 1; branch < branches.size(0); ++branch) {
    if (branch == 1) {
      panels.push_back(picture("master alone", branches[0]));
    }
    const at::Tensor correction = branches[branch].abs().mean(0);
    panels.push_back(
        field_panel(fmt::format("branch {}", branch), correction, scale_of_errors(correction)));
  }
  return panels;
}

void add_intervals(Material& material, const Validation& shown, const at::Tensor& scores,
                   std::int64_t seed) {
  std::vector<std::int64_t> files(shown.frames.size());
  std::ranges::transform(shown.frames, files.begin(), &Frame::source);
  const Metrics means = mean_metrics(scores, shown.scoring.scales);
  // The means are the columns of the first scale, and then those of each scale in turn.
  const at::Tensor columns = at::cat({scores.select(1, 0), scores.flatten(1)}, 1);
  std::int64_t column = 0;
  for (const auto& [name, mean] : means) {
    material.scores.push_back(
        {name, mean, interval_of_mean(values_of(columns.select(1, column++)), files, seed)});
  }
}

}  // namespace

void add_report_material(Material& material, const std::shared_ptr<Network>& network,
                         const Validation& shown, const Fields& rows, std::int64_t seed) {
  const torch::NoGradGuard no_gradients;
  const auto& [images, frames, scoring, machine] = shown;
  const Inference inference{
      .models = {{.network = network}}, .machine = machine, .edge = images->edge()};
  const bool is_scored = rows.has("scores");
  const at::Tensor scores = is_scored ? rows["scores"] : at::zeros({std::ssize(frames), 1, 4});
  if (is_scored) {
    add_intervals(material, shown, scores, seed);
  }
  const at::Tensor gains = scores.select(1, 0).select(1, 0) - scores.select(1, 0).select(1, 2);
  const at::Tensor order = gains.argsort(/*stable=*/true, 0, /*descending=*/true);

  Section section{
      .title = "Enlargements",
      .note = fmt::format(
          "The most detailed part of {}. A residual is the absolute difference from the truth, in "
          "the image’s own units.",
          is_scored ? "validation images, from the greatest gain over bicubic to the least"
                    : "some training images, as the run has no validation data")};
  const std::int64_t count = std::max(kShownImages, std::ssize(scoring.scales));
  const std::vector<std::int64_t> ranks = spread_indices(order.size(0), count);
  // Each scale is shown, even if an image has to come up again for it.
  for (std::size_t card = 0; card < std::max(ranks.size(), scoring.scales.size()); ++card) {
    const auto index = order[ranks[card % ranks.size()]].item<std::int64_t>();
    const auto position = static_cast<std::int64_t>(card % scoring.scales.size());
    const int scale = scoring.scales[position];
    std::string note = fmt::format("×{}", scale);
    if (is_scored) {
      const std::vector<double> own = values_of(scores[index][position]);
      note +=
          fmt::format(". The whole image: {:.2f} dB against bicubic’s {:.2f} dB", own[0], own[2]);
    }
    section.cards.push_back(
        {images->name_of(frames[index]), note,
         detail_panels(inference, images->pair(frames[index], scale, scoring.channels), scale)});
  }
  material.sections.push_back(std::move(section));
}

}  // namespace fovea::superres
