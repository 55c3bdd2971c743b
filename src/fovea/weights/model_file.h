#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"
#include "fovea/weights/state_dict.h"

namespace fovea {

inline constexpr int kModelFormatVersion = 2;

/// What a model remembers of its training data. It names no file and nobody.
struct Provenance {
  /// Checksums of the training samples' content, sorted.
  std::vector<std::uint64_t> trained_on;
  /// What the inputs were like, and how their table was read.
  Json notes = Json::object();

  bool operator==(const Provenance&) const = default;
};

/// With the weights, all that prediction needs. The task decides what the two objects hold.
struct ModelInfo {
  std::string task;
  Json architecture = Json::object();
  std::vector<std::string> classes;
  Json preprocessing = Json::object();
  Provenance provenance;
  /// What was fitted to these very weights after training, such as thresholds. Null without any.
  Json operating_point;

  bool operator==(const ModelInfo&) const = default;
};

struct ModelFile {
  ModelInfo info;
  StateDict weights;
  /// Where it was read from, for messages.
  Path path;
};

/// `path` is a model file, or a run folder, which stands for its chosen model.
/// A newer format version is refused.
ModelFile read_model(const Path& path);
/// Reads only the header.
ModelInfo read_model_info(const Path& path);
/// Whether this is a safetensors file with Fovea's metadata.
bool is_model_file(const Path& path);

void write_model(const Path& path, const ModelInfo& info, const StateDict& weights);

/// Gives what `read` makes of a model's metadata. Its faults become InputErrors that name `source`.
template <typename Read>
auto read_metadata(const Path& source, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& fault) {
    throw InputError("{}: the model's metadata are damaged ({})", source.string(), fault.what());
  } catch (const InputError& fault) {
    throw InputError("{}: the model's metadata are not usable: {}", source.string(), fault.what());
  }
}

}  // namespace fovea
