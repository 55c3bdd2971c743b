#include "fovea/tasks/denoise/denoiser.h"

#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"

namespace fovea::predict {

struct Denoiser::State {
  Machine machine;
  denoise::Denoiser model;
};

Denoiser::Denoiser(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        const Job job = open_models(model, options, denoise::kTaskName);
        return std::make_shared<State>(job.machine, denoise::Denoiser(job));
      })) {}

Volume Denoiser::predict(const Volume& noisy, const DenoiseOptions& options) const {
  return run_on(state_->machine, [&] {
    denoise::Options own;
    OptionSet declared;
    declare_options(Command::predict, declared, own);
    give(declared, "views", options.views);
    const auto image = std::make_shared<const Image>(to_image(noisy));
    const Case input{.name = noisy.slices.front().name, .images = {{kMainImage, {.held = image}}}};
    const Study study =
        study_in_memory(std::make_shared<denoise::NoisyReader>(own, Command::predict), {input});
    require_no_errors(state_->model.check(study, {0}));

    const at::Tensor pixels = state_->model.with_views(own.views).denoise(study.image(0));
    Volume result = noisy;
    for (std::int64_t slice = 0; slice < pixels.size(0); ++slice) {
      result.slices[slice] = to_pixels(pixels[slice], noisy.slices[slice]);
    }
    return result;
  });
}

}  // namespace fovea::predict
