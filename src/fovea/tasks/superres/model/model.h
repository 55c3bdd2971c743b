#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fovea/tasks/superres/model/network.h"
#include "fovea/weights/model_file.h"

namespace fovea::superres {

inline constexpr const char* kTaskName = "superres";
inline constexpr const char* kBicubicName = "bicubic";

/// The range of the data that a model learned from, which holds for files of that type.
struct DataRange {
  at::ScalarType type = at::kByte;
  double peak = 255;
};

struct Model {
  /// Null for bicubic.
  std::shared_ptr<Network> network;
  std::optional<DataRange> range;
  /// For messages.
  std::string name;
};

/// What a model file says of itself.
struct ModelFacts {
  Architecture architecture;
  DataRange range;
  double network_range = 255;
};

ModelInfo to_model_info(const ModelFacts& facts);
/// Throws InputError if it is not a sound super-resolution model.
ModelFacts model_facts(const ModelInfo& info, const std::string& source);

/// A network that holds exactly these weights. Any other name or shape is an InputError.
std::shared_ptr<Network> load_network(const ModelFacts& facts, const StateDict& weights,
                                      const std::string& source);
/// Ready to predict on `device`.
Model load_model(const ModelFile& file, at::Device device);

/// Loads strictly, except that an EDSR of another scale keeps the upsampler stages that the file
/// lacks, and that branches beyond the file's stay as they are. Logs what is left unfilled.
void warm_start(Network& network, const StateDict& weights, const std::string& source);

}  // namespace fovea::superres
