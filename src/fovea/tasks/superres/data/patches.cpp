#include "fovea/tasks/superres/data/patches.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea::superres {
namespace {

/// The running sum of the non-overlapping windows' weights, row by row; float64.
at::Tensor cumulative_window_weights(const at::Tensor& low_pixels, std::int64_t window) {
  // The edge is repeated, so that the image's frame does not count as detail.
  const at::Tensor padded = at::replication_pad2d(planes_of(low_pixels), {1, 1, 1, 1});
  const at::Tensor energy = sobel_energy(padded.to(at::kDouble)).sum(0);
  const at::Tensor weights =
      energy.unfold(0, window, window).unfold(1, window, window).sum({2, 3}).flatten();
  return (weights.sum().item<double>() > 0 ? weights : at::ones_like(weights)).cumsum(0);
}

}  // namespace

double parse_noise(const std::string& text) {
  const std::string word = lowercase(trim(text));
  if (word == "none") {
    return 0;
  }
  const double deviation = parse_real(word.substr(word.starts_with('g') ? 1 : 0)).value_or(-1);
  if (!std::isfinite(deviation) || deviation < 0) {
    throw InputError("--noise: '{}' is neither none nor a standard deviation, such as G5", text);
  }
  return deviation;
}

PatchDataset::PatchDataset(Pairs pairs, std::vector<Frame> frames, PatchSettings settings)
    : pairs_(std::move(pairs)),
      frames_(std::move(frames)),
      settings_(std::move(settings)),
      has_no_data_(has_no_data(pairs_.study())) {}

std::pair<std::int64_t, std::int64_t> PatchDataset::place_window(const StoredPair& stored,
                                                                 std::int64_t index, int scale,
                                                                 Random& random) const {
  const std::int64_t window = settings_.window;
  if (!settings_.by_gradient) {
    const std::int64_t top = random.integer(0, stored.low.size(0) - window + 1);
    return {top, random.integer(0, stored.low.size(1) - window + 1)};
  }
  const Fields cached = window_weights_.get(index * (kMaxScale + 1) + scale, [&] {
    return Fields{{"sums", cumulative_window_weights(stored.low, window)}};
  });
  const std::span sums(cached["sums"].const_data_ptr<double>(), cached["sums"].numel());
  const std::int64_t chosen =
      std::upper_bound(sums.begin(), sums.end() - 1, random.uniform(0, sums.back())) - sums.begin();
  const std::int64_t columns = stored.low.size(1) / window;
  return {chosen / columns * window, chosen % columns * window};
}

Fields PatchDataset::get(const Draw& draw) const {
  const std::vector<int>& scales = settings_.scales;
  const int scale = scales[Random(draw.batch_key.with("scale")).integer(0, std::ssize(scales))];
  const StoredPair stored = pairs_.stored(frames_[draw.index], scale);

  Random random(draw.key.with("patch"));
  const auto [top, left] = place_window(stored, draw.index, scale, random);
  Pair pair =
      window_of(stored, top, left, settings_.window, settings_.window, scale, settings_.channels);
  if (settings_.noise > 0) {
    pair.low.values = with_gaussian_noise(pair.low, settings_.noise, draw.key.with("noise"));
  }
  const infer::View& view = views_[settings_.augment ? random.integer(0, std::ssize(views_)) : 0];
  const auto for_network = [&](const Picture& picture) {
    return view.apply(picture.values) * (settings_.network_range / picture.levels.peak);
  };
  Fields sample{{"low", for_network(pair.low)}, {"high", for_network(pair.high)}};
  if (has_no_data_) {
    set_missing_field(sample, pair.missing.defined() ? view.apply(pair.missing) : pair.missing);
  }
  return sample;
}

}  // namespace fovea::superres
