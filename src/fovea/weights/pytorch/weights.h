#pragma once

#include <string>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"
#include "fovea/weights/state_dict.h"

namespace fovea {

/// What a safetensors or PyTorch file holds. Nothing in a file is ever executed.
struct WeightFile {
  /// The state dict, from the top of the file or from under a usual key, with_plain_names().
  StateDict weights;
  /// That key, such as "model" or "model_state_dict"; empty at the top.
  std::string weights_key;
  /// Every other tensor, by its dotted path: "optimizer.state.0.exp_avg".
  StateDict other_tensors;
  /// Numbers, booleans and strings, in one flat object by dotted path: "epoch".
  Json values = Json::object();
};

/// Tells the format by content. Throws InputError with the path and the cause.
WeightFile read_weights(const Path& path);

/// Every tensor of a PyTorch file, by its dotted path. A file of just one calls it "tensor".
StateDict read_all_tensors(const Path& path);

}  // namespace fovea
