#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/tasks/diffusion/data/events.h"
#include "fovea/tasks/diffusion/model/model_spec.h"
#include "fovea/tasks/diffusion/model/unet.h"
#include "fovea/tasks/diffusion/sampling/sampler.h"
#include "fovea/workflow/job.h"
#include "fovea/workflow/model.h"

namespace fovea::diffusion {

struct SamplingSettings {
  /// For each condition.
  std::int64_t samples = 4;
  SamplerSettings sampler;
  bool resamples = true;
};

/// The model drew values that are not finite, and the same settings would do so again.
class DivergedSample : public InputError {
 public:
  using InputError::InputError;
};

/// Trained networks, ready to draw samples. Several are an ensemble. Those with the same transforms
/// average their predictions at each step. Those whose transforms were fitted to other data, as
/// folds' are, work in other units, and so take turns with whole samples.
///
/// Sample s of the event at place e of `indices` has the number `e * samples + s`. Samples are
/// float32 [N, C, H, W] on the CPU, in the data's units.
class Emulator : public Model {
 public:
  /// Refuses models that differ in anything but their networks and fitted constants.
  Emulator(const Job& job, const SamplingSettings& sampling);

  /// The same networks.
  Emulator with(const SamplingSettings& sampling, std::int64_t seed) const;
  const ModelSpec& spec() const { return teams_.front().spec; }
  const SamplingSettings& sampling() const { return sampling_; }
  /// Whether such fields go through the grid that the model learnt on.
  bool resamples(const EventShape& shape) const;

  Findings check(const Study& study, const Indices& indices) const override;
  /// Gives "samples" [S, C, H, W], except for validation. With targets, it also gives the scalars
  /// "loss", which an ensemble leaves undefined, and "baseline_loss".
  void predict(const Study& study, const Indices& indices, Purpose purpose,
               const PredictionSink& sink) const override;

  /// Hands `consume` the samples from `first` to before `end`, a batch at a time. Batches are
  /// always cut at the same numbers, so even a sample's rounding does not depend on the range asked
  /// for. Throws DivergedSample, and Stopped if StopSignals has a request.
  void generate(const Study& study, const Indices& indices, std::int64_t first, std::int64_t end,
                const std::function<void(const at::Tensor&)>& consume) const;
  /// One batch, in this process alone and whatever its values.
  at::Tensor draw(const Study& study, const Indices& indices, std::int64_t first, std::int64_t end,
                  const std::function<void(std::int64_t samples)>& after_step) const;

 private:
  /// Networks that share their transforms.
  struct Team {
    ModelSpec spec;
    std::vector<std::shared_ptr<UNet>> networks;
  };

  std::int64_t batch_size_for(const EventShape& shape) const;
  at::Tensor draw_with(const Team& team, const Batch& batch,
                       const std::function<void(std::int64_t samples)>& after_step) const;
  Fields denoising_losses(const Study& study, const Indices& indices) const;

  Machine machine_;
  std::int64_t seed_;
  std::optional<std::int64_t> batch_size_;
  SamplingSettings sampling_;
  std::vector<Team> teams_;
};

/// `given`, with what it leaves open taken from the models, which must agree on the crop.
Reading reading_for(const std::vector<ModelFile>& models, Reading given, bool with_target);

}  // namespace fovea::diffusion
