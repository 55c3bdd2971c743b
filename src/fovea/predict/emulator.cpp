#include <ATen/ATen.h>

#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/diffusion/options.h"

namespace fovea::predict {

struct Emulator::State {
  explicit State(ModelRequest opened) : request(std::move(opened)), emulator(request) {
    request.models.clear();
  }

  ModelRequest request;
  diffusion::Emulator emulator;
};

Emulator::Emulator(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors(
          [&] { return std::make_shared<State>(open_models(model, options, "diffusion")); })) {}

std::int64_t Emulator::labels() const {
  return std::max<std::int64_t>(state_->emulator.settings().layout.labels, 1);
}

std::vector<Pixels> Emulator::predict(const Pixels& condition, const SampleOptions& options) const {
  return run_on(state_->request.machine, [&] {
    diffusion::Options own;
    OptionSet declared;
    declare_task_options(Command::predict, declared, own);
    give(declared, "label", options.label);
    give(declared, "samples", options.samples);
    give(declared, "sampler", options.sampler);
    give(declared, "sample-steps", options.sample_steps);
    give(declared, "eta", options.eta);
    give(declared, "crop", options.crop);
    if (options.label ? *options.label >= labels() : labels() > 1) {
      throw InputError("label: found {}; expected 0 to {}, the model's labels",
                       options.label ? std::to_string(*options.label) : "none", labels() - 1);
    }

    ModelRequest request = state_->request;
    request.seed = options.seed.value_or(0);
    const diffusion::Emulator emulator(state_->emulator, request);
    inherit_reading(own.reading, reading_to_json(emulator.settings().reading));
    const diffusion::EventSet set =
        hold_condition(to_image(condition).pixels[0].to(at::kFloat).permute({2, 0, 1}),
                       condition.name, own.reading, emulator.survey_rules({}));
    emulator.require_suited(set);

    std::vector<Pixels> samples;
    emulator.generate(set, own.sampling, 0, own.sampling.samples, [&](const at::Tensor& batch) {
      for (const at::Tensor& field : batch.unbind()) {
        samples.push_back(to_pixels(field.permute({1, 2, 0}), {.name = condition.name}));
      }
    });
    return samples;
  });
}

}  // namespace fovea::predict
