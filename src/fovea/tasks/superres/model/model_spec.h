#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fovea/tasks/superres/data/ranges.h"
#include "fovea/tasks/superres/model/network.h"
#include "fovea/weights/model_file.h"

namespace fovea::superres {

inline constexpr const char* kTaskName = "superres";
inline constexpr const char* kBicubicName = "bicubic";

/// How the LR images that a model learned from came about.
struct Degradation {
  /// The standard deviation of `--noise`.
  double noise = 0;
  bool is_measured = false;

  bool operator==(const Degradation&) const = default;
};

void visit(Degradation& degradation, const auto& field) {
  field("noise", degradation.noise);
  field("measured", degradation.is_measured);
}

/// What a model file says of itself.
struct ModelSpec {
  Architecture architecture;
  DataRange range;
  double network_range = 255;
  Degradation degradation;
};

ModelInfo to_model_info(const ModelSpec& spec);
/// Throws InputError if it is not a sound super-resolution model.
ModelSpec to_model_spec(const ModelInfo& info, const std::string& source);

/// A network that holds exactly these weights. Any other name or shape is an InputError.
std::shared_ptr<Network> load_network(const ModelSpec& spec, const StateDict& weights,
                                      const std::string& source);

/// Loads strictly, except that an EDSR of another scale keeps the upsampler stages that the file
/// lacks, and that branches beyond the file's stay as they are. Logs what is left unfilled.
void warm_start(Network& network, const StateDict& weights, const std::string& source);

}  // namespace fovea::superres
