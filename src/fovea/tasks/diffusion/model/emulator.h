#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "fovea/tasks/diffusion/data/event_set.h"
#include "fovea/tasks/diffusion/model/model.h"
#include "fovea/tasks/diffusion/model/sampler.h"
#include "fovea/tasks/diffusion/model/unet.h"
#include "fovea/workflow/requests.h"

namespace fovea::diffusion {

struct SamplingSettings {
  /// For each condition.
  std::int64_t samples = 1;
  SamplerSettings sampler;
};

/// Trained networks, ready to draw samples. Several are an ensemble: their predictions are
/// averaged at each step.
class Emulator {
 public:
  /// Refuses models that differ in anything but their networks.
  explicit Emulator(const ModelRequest& request);
  /// The networks of `loaded`, with the seed and the batch size of another request.
  Emulator(const Emulator& loaded, const ModelRequest& request)
      : request_(request), settings_(loaded.settings_), networks_(loaded.networks_) {}

  const ModelSettings& settings() const { return settings_; }
  const std::vector<std::shared_ptr<UNet>>& networks() const { return networks_; }

  /// `reading`, with what it leaves open taken from the model.
  Reading reading_for(Reading reading, const std::vector<EventFile>& files, bool with_target) const;
  SurveyRules survey_rules(const DataOptions& data) const;
  /// Throws if the set has errors or channels that are not the model's.
  void require_suited(const EventSet& set) const;
  std::int64_t batch_size_for(const EventSet& set) const;

  /// Sample s of event e has the number `e * sampling.samples + s`. This hands `consume` those from
  /// `first` to before `end`, a batch at a time, as float32 [N, C, H, W] in the data's units.
  /// Batches are always cut at the same numbers, so even a sample's rounding does not depend on the
  /// range asked for. Throws Stopped if StopSignals has a request.
  void generate(const EventSet& set, const SamplingSettings& sampling, std::int64_t first,
                std::int64_t end, const std::function<void(const at::Tensor&)>& consume) const;

 private:
  Batch load_batch(const EventSet& set, std::int64_t samples, std::int64_t first,
                   std::int64_t end) const;
  at::Tensor predict(const Batch& batch, const at::Tensor& noisy, std::int64_t time) const;

  const ModelRequest& request_;
  ModelSettings settings_;
  std::vector<std::shared_ptr<UNet>> networks_;
};

}  // namespace fovea::diffusion
