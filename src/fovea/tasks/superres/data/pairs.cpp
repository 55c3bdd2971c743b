#include "fovea/tasks/superres/data/pairs.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <utility>

#include "fovea/tasks/superres/data/layout.h"
#include "fovea/workflow/predict/image_folder.h"

namespace fovea::superres {
namespace {

at::Tensor pages_without_alpha(const Image& image) {
  return image.pixels.narrow(3, 0, colour_channels(image));
}

/// Marks in `missing` [H, W, 1] the pixels that lie under a no-data value of that page.
void mark_missing(at::Tensor& missing, const Image& image, std::int64_t page, int factor,
                  const at::Tensor& high) {
  if (!image.missing.defined()) {
    return;
  }
  if (!missing.defined()) {
    missing = at::zeros({high.size(0), high.size(1), 1}, at::kBool);
  }
  const at::Tensor own = enlarged_marks(image.missing[page].any(2, /*keepdim=*/true), factor);
  missing.slice(0, 0, own.size(0)).slice(1, 0, own.size(1)).logical_or_(own);
}

}  // namespace

Pairs::Pairs(const Study& study, Ranges ranges, Edge edge, double noise)
    : study_(&study), ranges_(std::move(ranges)), edge_(edge), noise_(noise) {}

StoredPair Pairs::stored(const Frame& frame, int scale) const {
  const Case& listed = (*study_)[frame.index];
  const Image high = study_->image(frame.index);
  const Levels levels = ranges_.levels_of(listed.facts());
  StoredPair pair{
      .high = pages_without_alpha(high)[frame.page], .low_levels = levels, .high_levels = levels};
  mark_missing(pair.missing, high, frame.page, 1, pair.high);
  const std::string role = low_role(scale);
  const auto kept = [&](const char* what, const std::function<at::Tensor()>& make) {
    const Fields made =
        study_->derived(frame.index, fmt::format("{} {} {}", what, role, frame.page),
                        [&] { return Fields{{"page", make()}}; });
    return made["page"];
  };
  if (!listed.images.contains(role)) {
    pair.low = kept("bicubic", [&] {
      return pixels_of(shrink_bicubic(planes_of(pair.high), scale, levels, edge_), levels);
    });
    return pair;
  }
  const Image low = study_->image(frame.index, role);
  mark_missing(pair.missing, low, frame.page, scale, pair.high);
  pair.low = pages_without_alpha(low)[frame.page];
  Levels& low_levels = pair.low_levels = ranges_.levels_of(listed.facts(role));
  if (low_levels.inverted != levels.inverted) {
    // One file has the tag, and its full scale is the one about which the other was turned.
    const Levels turned = levels.inverted && levels.type == low_levels.type
                              ? levels
                              : Levels{low_levels.type, low_levels.peak, low_levels.ceiling, true};
    pair.low = kept("inverted", [&] { return as_shown(pair.low, turned); });
    low_levels.inverted = levels.inverted;
  }
  return pair;
}

Pair Pairs::scored(const Frame& frame, int scale) const {
  const StoredPair whole = stored(frame, scale);
  const at::Tensor high =
      whole.high.narrow(0, 0, scale * whole.low.size(0)).narrow(1, 0, scale * whole.low.size(1));
  Pair pair{{planes_of(whole.low), whole.low_levels}, {planes_of(high), whole.high_levels}};
  pair.missing = missing_in_window(whole, 0, 0, high.size(0), high.size(1));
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
  return {cut(stored.low, stored.low_levels, 1), cut(stored.high, stored.high_levels, scale),
          missing_in_window(stored, scale * top, scale * left, scale * height, scale * width)};
}

at::Tensor missing_in_window(const StoredPair& stored, std::int64_t top, std::int64_t left,
                             std::int64_t height, std::int64_t width) {
  return stored.missing.defined()
             ? stored.missing.narrow(0, top, height).narrow(1, left, width).permute({2, 0, 1})
             : at::Tensor();
}

bool has_no_data(const Study& study) {
  return std::ranges::any_of(study.cases, [](const Case& pair) {
    return std::ranges::any_of(
        pair.images, [](const auto& image) { return no_data_count(image.second.facts) > 0; });
  });
}

void set_missing_field(Fields& sample, const at::Tensor& missing) {
  const at::Tensor& high = sample["high"];
  sample.set("missing", missing.defined() ? missing.contiguous()
                                          : at::zeros({1, high.size(1), high.size(2)}, at::kBool));
}

}  // namespace fovea::superres
