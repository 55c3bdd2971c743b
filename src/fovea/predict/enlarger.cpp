#include "fovea/base/log.h"
#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/superres/data/ranges.h"
#include "fovea/tasks/superres/model/enlarging.h"

namespace fovea::predict {

struct Enlarger::State {
  superres::Inference inference;
};

Enlarger::Enlarger(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        const ModelRequest request = open_models(model, options, superres::kTaskName);
        const State state{superres::inference_of({}, request)};
        // Both refuse models that do not go together.
        state.inference.channels();
        state.inference.scales();
        return std::make_shared<State>(state);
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
    const int scale = superres::scale_to_predict(own, inference);

    const Image low = to_image(image);
    const ImageFacts facts = image_facts(low);
    if (const std::string cause = enlarging_obstacle(facts, inference, scale); !cause.empty()) {
      throw InputError("{}: {}", image.name, cause);
    }
    const superres::Ranges ranges({facts}, superres::parse_range(own.range),
                                  inference.models.front().range);
    if (!ranges.warning().empty()) {
      log_warning(ranges.warning());
    }
    return to_pixels(enlarge_image(low, inference, scale, ranges.levels_of(facts))[0], image);
  });
}

}  // namespace fovea::predict
