#include "fovea/tasks/superres/data/pairs.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <utility>

#include "fovea/tasks/superres/data/layout.h"

namespace fovea::superres {
namespace {

at::Tensor pages_without_alpha(const Image& image) {
  return image.pixels.narrow(3, 0, colour_channels(image));
}

at::Tensor shrunken_pages(const at::Tensor& pages, int scale, const Levels& levels, Edge edge) {
  at::Tensor low =
      at::empty({pages.size(0), pages.size(1) / scale, pages.size(2) / scale, pages.size(3)},
                pages.options());
  for (std::int64_t page = 0; page < pages.size(0); ++page) {
    low[page].copy_(pixels_of(shrink_bicubic(planes_of(pages[page]), scale, levels, edge), levels));
  }
  return low;
}

}  // namespace

Pairs::Pairs(const Study& study, Ranges ranges, Edge edge, double noise)
    : study_(&study), ranges_(std::move(ranges)), edge_(edge), noise_(noise) {}

StoredPair Pairs::stored(const Frame& frame, int scale) const {
  const Case& listed = (*study_)[frame.index];
  const at::Tensor high = pages_without_alpha(study_->image(frame.index));
  const Levels levels = ranges_.levels_of(listed.facts());
  const std::string role = low_role(scale);
  if (!listed.images.contains(role)) {
    const Fields made = study_->derived(frame.index, "bicubic " + role, [&] {
      return Fields{{"pages", shrunken_pages(high, scale, levels, edge_)}};
    });
    return {made["pages"][frame.page], high[frame.page], levels, levels};
  }
  Levels low_levels = ranges_.levels_of(listed.facts(role));
  const auto low_pages = [&] { return pages_without_alpha(study_->image(frame.index, role)); };
  if (low_levels.inverted == levels.inverted) {
    return {low_pages()[frame.page], high[frame.page], low_levels, levels};
  }
  // One file has the tag, and its full scale is the one about which the other was turned.
  const Levels turned = levels.inverted && levels.type == low_levels.type
                            ? levels
                            : Levels{low_levels.type, low_levels.peak, low_levels.ceiling, true};
  const Fields low = study_->derived(frame.index, "inverted " + role, [&] {
    return Fields{{"pages", as_shown(low_pages(), turned)}};
  });
  low_levels.inverted = levels.inverted;
  return {low["pages"][frame.page], high[frame.page], low_levels, levels};
}

Pair Pairs::scored(const Frame& frame, int scale) const {
  const StoredPair whole = stored(frame, scale);
  const at::Tensor high =
      whole.high.narrow(0, 0, scale * whole.low.size(0)).narrow(1, 0, scale * whole.low.size(1));
  Pair pair{{planes_of(whole.low), whole.low_levels}, {planes_of(high), whole.high_levels}};
  if (noise_ > 0) {
    const Key content(static_cast<std::int64_t>((*study_)[frame.index].facts().digest));
    pair.low.values =
        with_gaussian_noise(pair.low, noise_, content.with("noise").with(frame.page).with(scale));
  }
  return pair;
}

std::vector<Frame> frames_of(const Study& study, const Indices& indices) {
  std::vector<Frame> frames;
  for (const std::int64_t index : indices) {
    for (std::int64_t page = 0; page < study[index].facts().frames; ++page) {
      frames.push_back({.index = index, .page = page});
    }
  }
  return frames;
}

std::string frame_name(const Study& study, const Frame& frame) {
  const Case& listed = study[frame.index];
  return listed.facts().frames > 1 ? fmt::format("{} page {}", listed.name, frame.page + 1)
                                   : listed.name;
}

std::int64_t natural_channels(const Study& study) {
  std::map<std::int64_t, std::int64_t> counts;
  for (const Case& listed : study.cases) {
    ++counts[colour_channels(listed.facts())];
  }
  if (counts.empty()) {
    return 3;
  }
  const std::int64_t commonest =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  return commonest == 1 && counts.contains(3) ? 3 : commonest;
}

Pair window_of(const StoredPair& stored, std::int64_t top, std::int64_t left, std::int64_t height,
               std::int64_t width, int scale, std::int64_t channels) {
  const auto cut = [&](const at::Tensor& pixels, const Levels& levels, int factor) {
    const at::Tensor window =
        pixels.narrow(0, factor * top, factor * height).narrow(1, factor * left, factor * width);
    return Picture{match_channels(planes_of(window), channels, levels.peak), levels};
  };
  return {cut(stored.low, stored.low_levels, 1), cut(stored.high, stored.high_levels, scale)};
}

}  // namespace fovea::superres
