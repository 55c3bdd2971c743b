#include <ATen/ATen.h>

#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/diffusion/data/event_reader.h"
#include "fovea/tasks/diffusion/options.h"

namespace fovea::predict {

struct Emulator::State {
  explicit State(const Job& job) : machine(job.machine), emulator(job, {}) {}

  Machine machine;
  diffusion::Emulator emulator;
};

Emulator::Emulator(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors(
          [&] { return std::make_shared<State>(open_models(model, options, "diffusion")); })) {}

std::int64_t Emulator::labels() const { return state_->emulator.spec().label_count(); }

std::vector<Pixels> Emulator::predict(const Pixels& condition, const SampleOptions& options) const {
  return run_on(state_->machine, [&] {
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

    settle_sampler(own.sampling.sampler, state_->emulator.spec().schedule, declared);
    const diffusion::Emulator model = state_->emulator.with(own.sampling, options.seed.value_or(0));
    inherit_reading(own.reading, model.spec().reading);
    const auto reader = std::make_shared<diffusion::EventReader>(
        own.reading, diffusion::EventRules{diffusion::EventUse::prediction,
                                           model.spec().condition_transform.takes_log1p()});
    const at::Tensor field = to_image(condition).pixels[0].to(at::kFloat).permute({2, 0, 1});
    const Study study = study_in_memory(reader, {reader->hold(field, condition.name)});
    require_no_errors(model.check(study, study.all()));

    std::vector<Pixels> samples;
    model.predict(
        study, study.all(), Purpose::prediction,
        [&](std::int64_t /*index*/, const Fields& predicted) {
          for (const at::Tensor& sample : predicted["samples"].unbind()) {
            samples.push_back(to_pixels(sample.permute({1, 2, 0}), {.name = condition.name}));
          }
        });
    return samples;
  });
}

}  // namespace fovea::predict
