#include "fovea/tasks/detect/model/ensemble.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/tasks/detect/model/targets.h"
#include "fovea/train/evaluate.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::detect {
namespace {

constexpr std::int64_t kBoxColumns = 10;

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

at::Tensor box_rows(const Detections& detections) {
  std::vector<double> values;
  for (const auto& [corners, label, score] : detections) {
    values.insert(values.end(), {static_cast<double>(label), score});
    for (const Point& corner : corners) {
      values.insert(values.end(), {corner.x, corner.y});
    }
  }
  return at::tensor(values, at::kDouble).view({std::ssize(detections), kBoxColumns});
}

Detections detections_in(const at::Tensor& rows) {
  const at::Tensor table = rows.contiguous();
  Detections detections;
  detections.reserve(table.size(0));
  for (std::int64_t i = 0; i < table.size(0); ++i) {
    const std::span row(table.const_data_ptr<double>() + i * kBoxColumns, kBoxColumns);
    detections.push_back({quad_from(row.subspan(2)), static_cast<int>(row[0]), row[1]});
  }
  return detections;
}

Ensemble load_ensemble(const std::vector<ModelFile>& models, at::Device device) {
  Ensemble ensemble;
  ensemble.reserve(models.size());
  for (const ModelFile& model : models) {
    const ModelSpec spec = to_model_spec(model.info, model.path);
    ensemble.push_back(trained_network<Network>(model.weights, model.path, device,
                                                spec.architecture, std::ssize(spec.classes)));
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

Fields Pass::decode(const DecodeSettings& settings) const {
  const at::Tensor scores = as_cpu_floats(heat_).sigmoid();
  const std::int64_t width = scores.size(3);
  const bool is_upright = std::ranges::all_of(ensemble_, &Network::is_upright);
  std::vector<std::pair<std::int64_t, Peak>> peaks;
  std::vector<std::int64_t> cells;
  std::vector<std::int64_t> over_limit;
  for (std::int64_t image = 0; image < scores.size(0); ++image) {
    std::vector<Peak> own = find_peaks(scores[image], settings.threshold);
    const std::int64_t kept =
        std::min(std::ssize(own), settings.max_boxes.value_or(std::ssize(own)));
    over_limit.push_back(std::ssize(own) - kept);
    own.resize(kept);
    for (const Peak& peak : own) {
      peaks.emplace_back(image, peak);
      cells.push_back((image * scores.size(2) * width) + peak.cell);
    }
  }
  const Fields boxes = boxes_at(at::tensor(cells, at::kLong).to(heat_.device()));
  const at::Tensor values = as_cpu_floats(boxes["wh"]);
  const at::Tensor offsets = as_cpu_floats(boxes["reg"]);
  const at::Tensor rotated = as_cpu_floats(boxes["cls_theta"]).sigmoid();

  std::vector<Detections> found(scores.size(0));
  for (std::int64_t row = 0; row < std::ssize(peaks); ++row) {
    const auto& [image, peak] = peaks[row];
    const Quad corners = decode_box(peak, width, float_row(values, row), float_row(offsets, row),
                                    is_upright ? 0 : float_row(rotated, row)[0]);
    if (has_sane_corners(corners)) {
      found[image].push_back({corners, peak.label, peak.score});
    }
  }
  Detections all;
  std::vector<std::int64_t> counts;
  for (const Detections& own : found) {
    // An affine map changes no IoU, so suppressing in input pixels is the same as in the scene's.
    const Detections kept = suppress_overlaps(own, settings.nms_iou);
    all.insert(all.end(), kept.begin(), kept.end());
    counts.push_back(std::ssize(kept));
  }
  return {{"boxes", box_rows(all)},
          {"counts", at::tensor(counts)},
          {"over_limit", at::tensor(over_limit)}};
}

}  // namespace fovea::detect
