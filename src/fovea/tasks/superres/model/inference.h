#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/tasks/superres/data/bicubic.h"
#include "fovea/tasks/superres/model/enlarger.h"
#include "fovea/tasks/superres/model/model_spec.h"
#include "fovea/train/machine.h"
#include "fovea/workflow/job.h"

namespace fovea::superres {

struct InferenceOptions {
  bool self_ensemble = false;
  bool chop = false;
  /// Unset: what keeps a tile's largest activation near 128 MB.
  std::optional<std::int64_t> tile_size;
  /// Unset: the network's reach.
  std::optional<std::int64_t> overlap;
};

/// One of an ensemble's models.
struct Member {
  /// Null for bicubic.
  std::shared_ptr<Network> network;
  std::optional<DataRange> range;
  Degradation degradation;
  /// For messages.
  std::string name;

  /// Its own, for images of the type that it learnt from.
  double peak_for(const Levels& levels) const {
    return range && range->type == levels.type ? range->peak : levels.peak;
  }
};

/// One model or an ensemble, and how to run it.
struct Inference {
  std::vector<Member> members;
  InferenceOptions options;
  Machine machine;
  Edge edge = Edge::mirror;

  /// What the networks take; empty for bicubic alone. Throws InputError if they disagree.
  std::optional<std::int64_t> channels() const;
  /// Whether images of that many channels can be enlarged.
  bool takes(std::int64_t image_channels) const;
  bool has_branches() const;
  /// The scales that every network has, in the first one's order; empty for bicubic alone.
  std::vector<int> scales() const;
  /// Throws InputError, naming the model that lacks it.
  void require_scale(int scale) const;

  /// For images of `image_channels` channels in the units of `levels`; the result has the same.
  /// Grey goes through an RGB network repeated, and comes back as the mean. A one-channel network
  /// enlarges the luma of RGB, leaving colour to bicubic, and any other channels one by one.
  Enlarger enlarger(int scale, const Levels& levels, std::int64_t image_channels) const;
};

/// `job.models`, ready to predict on `job.machine`. Throws InputError if they do not go together.
Inference inference_of(const Job& job);

/// The pair's LR image enlarged: [branches, C, H, W] in the units of its HR image.
at::Tensor enlarge_pair(const Inference& inference, const Pair& pair, int scale);

Enlarger bicubic_enlarger(int scale, const Levels& levels, Edge edge);

}  // namespace fovea::superres
