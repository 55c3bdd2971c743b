#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/detect/data/reader.h"
#include "fovea/tasks/detect/model/detection_model.h"
#include "fovea/tasks/detect/options.h"

namespace fovea::predict {
namespace {

Box to_box(const detect::Detection& detection, const detect::ClassNames& classes) {
  Box box{.label = classes[detection.label], .score = detection.score};
  for (std::size_t corner = 0; corner < detection.corners.size(); ++corner) {
    box.corners[2 * corner] = detection.corners[corner].x;
    box.corners[(2 * corner) + 1] = detection.corners[corner].y;
  }
  return box;
}

}  // namespace

struct Detector::State {
  /// Its files have given up their weights to `ensemble`.
  Job job;
  detect::Ensemble ensemble;
};

Detector::Detector(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        State state{open_models(model, options, detect::kTaskName)};
        state.ensemble = detect::load_ensemble(state.job.models, state.job.machine.device);
        for (ModelFile& file : state.job.models) {
          file.weights.clear();
        }
        return std::make_shared<State>(std::move(state));
      })) {}

const std::vector<std::string>& Detector::classes() const {
  return state_->job.models.front().info.classes;
}

std::vector<Box> Detector::predict(const Pixels& image, const DetectOptions& options) const {
  const Job& job = state_->job;
  return run_on(job.machine, [&] {
    detect::Options own;
    OptionSet declared;
    declare_options(declared, own, Command::predict);
    give(declared, "threshold", options.threshold);
    give(declared, "nms-iou", options.nms_iou);
    give(declared, "max-boxes", options.max_boxes);
    give(declared, "tile-size", options.tile_size);
    give(declared, "overlap", options.overlap);

    const detect::DetectionModel model(state_->ensemble, own, declared, job);
    const Case scene = to_case(image);
    require_usable(*scene.images.at(kMainImage).held, model.spec().preprocessing.format);
    const Study study = study_in_memory(std::make_shared<detect::SceneReader>(), {scene});
    require_no_errors(model.check(study, {0}));
    std::vector<Box> boxes;
    model.predict(study, {0}, Purpose::prediction, [&](std::int64_t, const Fields& predicted) {
      for (const detect::Detection& detection :
           sure_boxes(detect::detections_in(predicted["boxes"]), model.thresholds())) {
        boxes.push_back(to_box(detection, classes()));
      }
    });
    return boxes;
  });
}

}  // namespace fovea::predict
