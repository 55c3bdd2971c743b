#include "fovea/tasks/detect/model/ensemble.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/tasks/detect/model/targets.h"
#include "fovea/train/evaluate.h"
#include "fovea/train/run/weights.h"

namespace fovea::detect {
namespace {

Fields mean_of_members(const std::vector<Fields>& each) {
  return each.size() == 1 ? each.front() : mean_fields(each);
}

at::Tensor as_cpu_floats(const at::Tensor& tensor) {
  return tensor.to(at::kCPU, at::kFloat).contiguous();
}

std::span<const float> float_row(const at::Tensor& rows, std::int64_t row) {
  return {rows.const_data_ptr<float>() + row * rows.size(1),
          static_cast<std::size_t>(rows.size(1))};
}

/// A network that has diverged can give anything, and NaN has no place in a sorted index.
bool has_sane_corners(const Quad& corners) {
  return std::ranges::all_of(corners, [](Point corner) {
    return std::abs(corner.x) < kMaxBoxCoordinate && std::abs(corner.y) < kMaxBoxCoordinate;
  });
}

}  // namespace

Ensemble load_ensemble(const std::vector<ModelFile>& models, at::Device device) {
  Ensemble ensemble;
  ensemble.reserve(models.size());
  for (const ModelFile& model : models) {
    const ModelSettings settings = model_settings(model.info, model.path);
    if (settings.classes != models.front().info.classes) {
      throw InputError("{}: its classes are {}, but those of {} are {}", model.path.string(),
                       join(settings.classes, ", "), models.front().path.string(),
                       join(models.front().info.classes, ", "));
    }
    const auto network =
        std::make_shared<Network>(settings.architecture, std::ssize(settings.classes));
    load_strict(*network, model.weights, model.path.string());
    network->to(device);
    network->eval();
    ensemble.push_back(network);
  }
  return ensemble;
}

Pass::Pass(Ensemble ensemble, const at::Tensor& images) : ensemble_(std::move(ensemble)) {
  std::vector<Fields> each;
  each.reserve(ensemble_.size());
  for (const auto& network : ensemble_) {
    each.push_back({{"hm", network->heat(features_.emplace_back(network->features(images)))}});
  }
  heat_ = mean_of_members(each)["hm"];
}

Fields Pass::boxes_at(const at::Tensor& cells) const {
  std::vector<Fields> each;
  each.reserve(ensemble_.size());
  for (std::size_t i = 0; i < ensemble_.size(); ++i) {
    each.push_back(ensemble_[i]->boxes_at(features_[i], cells));
  }
  return mean_of_members(each);
}

std::vector<Detections> Pass::decode(const DecodeSettings& settings) const {
  const at::Tensor scores = as_cpu_floats(heat_).sigmoid();
  const std::int64_t side = scores.size(2);
  std::vector<std::pair<std::int64_t, Peak>> peaks;
  std::vector<std::int64_t> cells;
  for (std::int64_t image = 0; image < scores.size(0); ++image) {
    for (const Peak& peak : find_peaks(scores[image], settings.threshold, settings.max_boxes)) {
      peaks.emplace_back(image, peak);
      cells.push_back(image * side * side + peak.cell);
    }
  }
  const Fields boxes = boxes_at(at::tensor(cells, at::kLong).to(heat_.device()));
  const at::Tensor values = as_cpu_floats(boxes["wh"]);
  const at::Tensor offsets = as_cpu_floats(boxes["reg"]);
  const at::Tensor rotated = as_cpu_floats(boxes["cls_theta"]).sigmoid();

  std::vector<Detections> found(scores.size(0));
  for (std::int64_t row = 0; row < std::ssize(peaks); ++row) {
    const auto& [image, peak] = peaks[row];
    const Quad corners = decode_box(peak, side, float_row(values, row), float_row(offsets, row),
                                    float_row(rotated, row)[0]);
    if (has_sane_corners(corners)) {
      found[image].push_back({corners, peak.label, peak.score});
    }
  }
  return found;
}

}  // namespace fovea::detect
