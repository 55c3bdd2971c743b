#include "fovea/tasks/detect/model/detection_model.h"

#include <ATen/ATen.h>

#include "fovea/base/text/text.h"
#include "fovea/tasks/detect/model/merging.h"
#include "fovea/train/evaluate.h"

namespace fovea::detect {

DetectionModel::DetectionModel(Ensemble ensemble, const Options& options, const OptionSet& given,
                               const Job& job)
    : ensemble_(std::move(ensemble)),
      spec_(shared_spec(job, options, given)),
      decoding_(options.decoding),
      // In training it only says which boxes are scored, and a resumed run has it as given.
      thresholds_(job.command != Command::train && given.given(options.decoding.threshold)
                      ? Thresholds(spec_.classes.size(), options.decoding.threshold)
                      : stored_thresholds(job.models)),
      machine_(job.machine),
      batch_size_(job.batch_size.value_or(usual_batch_size(job.machine))) {
  decoding_.nms_iou = spec_.nms_iou;
}

Findings DetectionModel::check(const Study& study, const Indices& indices) const {
  return input_findings(study, indices, spec_.preprocessing);
}

void DetectionModel::predict(const Study& study, const Indices& indices, Purpose /*purpose*/,
                             const PredictionSink& sink) const {
  // A scene's boxes must not depend on the shapes of the others.
  std::map<std::int64_t, Indices> by_input;
  for (const std::int64_t index : indices) {
    const Extent scene = extent_of(study[index]);
    const int tile = tiling_for(spec_.preprocessing, scene).size;
    const Extent input = input_for(spec_.preprocessing, tile > 0 ? Extent{tile, tile} : scene);
    by_input[input.width + input.height].push_back(index);
  }
  const Predictor predictor = [&](const Batch& batch) {
    return Pass(ensemble_, batch["image"]).decode(decoding_);
  };
  const at::Tensor thresholds = at::tensor(thresholds_, at::kDouble);
  for (const auto& [size, scenes] : by_input) {
    const ViewDataset views(study, scenes, spec_, {.has_targets = false});
    ViewMerger merger(views, decoding_.nms_iou, [&](std::int64_t index, Fields predicted) {
      predicted.set(kThresholdsField, thresholds);
      sink(index, predicted);
    });
    predict_batches(
        {predictor}, views, machine_, batch_size_,
        [&](const Batch&, const std::vector<Fields>& outputs) { merger.add(outputs[0]); });
  }
}

std::int64_t usual_batch_size(const Machine& machine) { return machine.device.is_cpu() ? 8 : 16; }

Findings input_findings(const Study& study, const Indices& indices, const Preprocessing& steps) {
  Findings findings;
  Finding large{FindingKind::unlike_training, Severity::warning};
  for (const std::int64_t index : indices) {
    const Case& scene = study[index];
    if (steps.format.range.empty() && scene.facts().full_scale == 0) {
      findings.push_back(
          {FindingKind::unsuited,
           Severity::error,
           fmt::format("{}: it does not say which value is white; give --range", scene.place()),
           {scene.place()}});
    }
    const Extent extent = extent_of(scene);
    const Tiling tiling = tiling_for(steps, extent);
    if (tiling == steps.tiling) {
      continue;
    }
    if (large.files.empty()) {
      large.message = fmt::format(
          "{}: its {} x {} pixels are far more than a training image's, so it is cut into tiles of "
          "{}; if it only shows the same in finer detail, pass --tile-size 0",
          scene.place(), extent.width, extent.height, tiling.size);
    }
    large.files.push_back(scene.place());
  }
  if (!large.files.empty()) {
    large.message +=
        large.files.size() > 1 ? fmt::format(" ({} images are tiled so)", large.files.size()) : "";
    findings.push_back(large);
  }
  return findings;
}

void BoxLimitTally::add(const Case& scene, const Fields& predicted) {
  if (predicted.has("over_limit") && predicted["over_limit"].is_nonzero()) {
    boxes_ += predicted["over_limit"].item<std::int64_t>();
    files_.push_back(scene.place());
  }
}

Findings BoxLimitTally::findings() const {
  if (files_.empty()) {
    return {};
  }
  return {{FindingKind::left_out, Severity::warning,
           fmt::format("--max-boxes cut {} boxes above the threshold from {} images, which may "
                       "lose objects; raise it or leave it out: {}",
                       boxes_, files_.size(), join_first(files_, 3)),
           files_}};
}

}  // namespace fovea::detect
