#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/superres/data/ranges.h"
#include "fovea/tasks/superres/data/reader.h"
#include "fovea/tasks/superres/model/enlarging.h"

namespace fovea::predict {

struct Enlarger::State {
  superres::Inference inference;
};

Enlarger::Enlarger(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        return std::make_shared<State>(
            superres::inference_of(open_models(model, options, superres::kTaskName)));
      })) {}

std::vector<int> Enlarger::scales() const { return state_->inference.scales(); }

Pixels Enlarger::predict(const Pixels& image, const EnlargeOptions& options) const {
  return run_on(state_->inference.machine, [&] {
    superres::Options own;
    OptionSet declared;
    declare_options(Command::predict, declared, own);
    give(declared, "scale", options.scale);
    give(declared, "range", options.range);
    give(declared, "self-ensemble", options.self_ensemble);
    give(declared, "tile-size", options.tile_size);
    const superres::Inference inference = superres::with_options(state_->inference, own);
    superres::settle_scales(own, inference, Command::predict);

    const Job job{.command = Command::predict};
    const Case input{.name = image.name,
                     .images = {{kMainImage, {.held = std::make_shared<Image>(to_image(image))}}}};
    const Study study = study_in_memory(std::make_shared<superres::PairReader>(own, job), {input});
    const superres::EnlargingModel model(inference, own, job);
    require_no_errors(model.check(study, {0}));
    Pixels result;
    model.predict(study, {0}, Purpose::prediction, [&](std::int64_t, const Fields& predicted) {
      result = to_pixels(predicted[superres::enlarged_field(own.scales.front())][0], image);
    });
    return result;
  });
}

}  // namespace fovea::predict
