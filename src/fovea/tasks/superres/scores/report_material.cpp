#include "fovea/tasks/superres/scores/report_material.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <utility>

#include "fovea/data/transform/intensity.h"
#include "fovea/tasks/superres/model/enlarging.h"
#include "fovea/tasks/superres/scores/quality_scorer.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::superres {
namespace {

constexpr std::int64_t kShownImages = 4;
/// In HR pixels. Differences between methods are too fine to see in a whole image.
constexpr std::int64_t kDetailSide = 96;
/// In LR pixels: what the network sees around a detail.
constexpr std::int64_t kDetailContext = 16;

/// The window of the LR image that has the most edges.
infer::Region busiest_window(const at::Tensor& low, int scale) {
  const std::int64_t side =
      std::min({std::max<std::int64_t>(kDetailSide / scale, 8), low.size(1), low.size(2)});
  if (side < 4) {
    return {{0, side}, {0, side}};
  }
  const std::int64_t stride = side / 2;
  const at::Tensor edges =
      at::avg_pool2d(sobel_energy(low.mean(0, true)).sqrt_(), side - 2, stride)[0];
  const auto best = edges.argmax().item<std::int64_t>();
  const std::int64_t top = best / edges.size(1) * stride;
  const std::int64_t left = best % edges.size(1) * stride;
  return {{top, top + side}, {left, left + side}};
}

/// A pair around its busiest window, and where that window lies in the HR part.
std::pair<Pair, infer::Region> detail_of(Pair pair, int scale) {
  infer::Region shown = busiest_window(pair.low.values, scale);
  for (std::int64_t axis = 1; axis <= 2; ++axis) {
    infer::Span& span = shown[axis - 1];
    const std::int64_t begin = std::max<std::int64_t>(span.begin - kDetailContext, 0);
    const std::int64_t end = span.end + kDetailContext;
    pair.low.values = pair.low.values.slice(axis, begin, end).contiguous();
    pair.high.values = pair.high.values.slice(axis, scale * begin, scale * end);
    span = {scale * (span.begin - begin), scale * (span.end - begin)};
  }
  return {pair, shown};
}

/// Where nearly all of these absolute values fit.
ColourScale scale_of_errors(const at::Tensor& errors) {
  return {Colours::errors, 0, at::nanquantile(errors.flatten(), 0.995).item<double>()};
}

std::vector<Panel> detail_panels(const Inference& inference, const Pair& whole, int scale) {
  const auto [pair, window] = detail_of(whole, scale);
  const at::Tensor truth = infer::part_of(pair.high.values, window);
  const Levels levels = pair.high.levels;
  const at::Tensor branches = infer::part_of(enlarge_pair(inference, pair, scale), window);
  const at::Tensor ours = quantize(branches.sum(0), levels);
  const at::Tensor bicubic =
      quantize(infer::part_of(bicubic_of(pair, scale, inference.edge), window), levels);

  // Deep images seldom fill their range.
  const bool is_stretched = levels.type != at::kByte && truth.max().gt(truth.min()).item<bool>();
  const double black = is_stretched ? truth.min().item<double>() : 0;
  const double white = is_stretched ? truth.max().item<double>() : levels.peak;
  const auto picture = [&](const std::string& caption, const at::Tensor& values) {
    const at::Tensor planes = values.size(0) == 3 ? values : values.mean(0, true);
    Panel panel = picture_panel(
        caption, to_unit_scale(planes.permute({1, 2, 0}), {black, white, levels.inverted}),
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

using ScoredPage = QualityScorer::ScoredPage;

/// From the greatest gain over bicubic to the least; in training's order without scores.
std::vector<ScoredPage> ranked_pages(const Illustration& run, const std::vector<int>& scales) {
  std::vector<ScoredPage> pages;
  if (run.scorer != nullptr) {
    pages = dynamic_cast<const QualityScorer&>(*run.scorer).pages();
    std::ranges::stable_sort(pages, {}, [](const ScoredPage& page) {
      return page.scores.front().bicubic.psnr - page.scores.front().own.psnr;
    });
    return pages;
  }
  for (const Frame& frame : frames_of(run.study, run.indices)) {
    const ImageFacts& high = run.study[frame.index].facts();
    if (std::min(high.height, high.width) >= std::ranges::max(scales)) {
      pages.push_back({frame});
    }
  }
  return pages;
}

}  // namespace

Section enlargement_section(const Illustration& run, const std::vector<int>& scales) {
  const std::vector<ScoredPage> pages = ranked_pages(run, scales);
  Section section{
      .title = "Enlargements",
      .note = fmt::format(
          "The most detailed part of {}. A residual is the absolute difference from the truth, in "
          "the image’s own units.",
          run.scorer != nullptr
              ? "validation images, from the greatest gain over bicubic to the least"
              : "some training images, as the run has no validation data")};
  const std::vector<std::int64_t> ranks =
      spread_indices(std::ssize(pages), std::max(kShownImages, std::ssize(scales)));
  // Each scale is shown, even if an image has to come up again for it.
  for (std::size_t card = 0; card < std::max(ranks.size(), scales.size()); ++card) {
    const ScoredPage& page = pages[ranks[card % ranks.size()]];
    const std::size_t position = card % scales.size();
    const int scale = scales[position];
    std::string note = fmt::format("×{}", scale);
    if (!page.scores.empty()) {
      note += fmt::format(". The whole image: {:.2f} dB against bicubic’s {:.2f} dB",
                          page.scores[position].own.psnr, page.scores[position].bicubic.psnr);
    }
    const auto& model = dynamic_cast<const EnlargingModel&>(run.model_of(page.frame.index));
    section.cards.push_back(
        {frame_name(run.study, page.frame), note,
         detail_panels(model.inference(), model.pairs(run.study).scored(page.frame, scale),
                       scale)});
  }
  return section;
}

}  // namespace fovea::superres
