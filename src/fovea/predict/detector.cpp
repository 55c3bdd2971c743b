#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/detect/prediction.h"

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
  ModelRequest request;
  detect::Ensemble ensemble;
};

Detector::Detector(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        State state{open_models(model, options, detect::kTaskName)};
        state.ensemble = detect::load_ensemble(state.request.models, state.request.machine.device);
        for (ModelFile& file : state.request.models) {
          file.weights.clear();
        }
        return std::make_shared<State>(std::move(state));
      })) {}

const std::vector<std::string>& Detector::classes() const {
  return state_->request.models.front().info.classes;
}

std::vector<Box> Detector::predict(const Pixels& image, const DetectOptions& options) const {
  const ModelRequest& request = state_->request;
  return run_on(request.machine, [&] {
    detect::Options own;
    OptionSet declared;
    declare_options(declared, own, Command::predict);
    give(declared, "threshold", options.threshold);
    give(declared, "nms-iou", options.nms_iou);
    give(declared, "max-boxes", options.max_boxes);
    give(declared, "tile-size", options.tile_size);
    give(declared, "overlap", options.overlap);

    const Image decoded = to_image(image);
    const detect::Scene scene{.id = Path(image.name).stem().string(),
                              .image = image.name,
                              .extent = {image.width, image.height}};
    const detect::ViewDataset views({scene}, shared_settings(request.models, own, declared),
                                    {.decoded = [&](std::size_t) { return Image(decoded); }});
    const auto found = detect_in_views(state_->ensemble, views, request, own.decoding);
    std::vector<Box> boxes;
    for (const detect::Detection& detection : found.front()) {
      boxes.push_back(to_box(detection, classes()));
    }
    return boxes;
  });
}

}  // namespace fovea::predict
