#include "fovea/weights/model_file.h"

#include <algorithm>
#include <charconv>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

constexpr const char* kModelFormatKey = "fovea.format";
constexpr const char* kOperatingPointKey = "fovea.operating_point";

Provenance stored_provenance(std::map<std::string, std::string>& metadata, const Path& file) {
  Provenance provenance;
  const std::string& digits = metadata["fovea.trained_on"];
  for (std::size_t at = 0; at < digits.size(); at += kChecksumDigits) {
    const char* begin = digits.data() + at;
    const char* end = begin + std::min(kChecksumDigits, digits.size() - at);
    if (std::from_chars(begin, end, provenance.trained_on.emplace_back(), 16).ptr - begin !=
        kChecksumDigits) {
      throw InputError("{}: the model's checksums of its training data are damaged", file.string());
    }
  }
  std::ranges::sort(provenance.trained_on);
  if (metadata.contains("fovea.training")) {
    provenance.notes = parse_json(metadata["fovea.training"], file.string());
  }
  return provenance;
}

Path model_path(const Path& path) {
  if (!std::filesystem::is_directory(path)) {
    return path;
  }
  const Path chosen = path / "best.safetensors";
  if (std::filesystem::exists(chosen)) {
    return chosen;
  }
  if (std::filesystem::exists(path / "fold-1")) {
    throw InputError("{}: this run has one model per fold; name one, such as {}", path.string(),
                     (path / "fold-1").string());
  }
  throw InputError("{}: the folder holds no best.safetensors; {}", path.string(),
                   std::filesystem::exists(path / "config.toml")
                       ? "the run has not validated an epoch yet"
                       : "expected a model file or a run folder");
}

}  // namespace

bool is_model_file(const Path& path) {
  return std::filesystem::is_regular_file(path) && has_safetensors_content(path) &&
         read_safetensors_metadata(path).contains(kModelFormatKey);
}

ModelInfo read_model_info(const Path& path) {
  const Path file = model_path(path);
  std::map<std::string, std::string> metadata;
  if (has_safetensors_content(file)) {
    metadata = read_safetensors_metadata(file);
  }
  if (!metadata.contains(kModelFormatKey)) {
    throw InputError("{}: not a Fovea model file; `fovea import` makes one from other weights",
                     file.string());
  }
  const std::int64_t version = parse_integer(metadata[kModelFormatKey]).value_or(-1);
  if (version < 1 || version > kModelFormatVersion) {
    throw InputError(
        "{}: the model has format version {}, but Fovea {} reads up to version {}; use a newer "
        "Fovea",
        file.string(), metadata[kModelFormatKey], fovea_version(), kModelFormatVersion);
  }
  const auto stored = [&](const char* key) { return parse_json(metadata[key], file.string()); };
  try {
    return {.task = metadata["fovea.task"],
            .architecture = stored("fovea.architecture"),
            .classes = stored("fovea.classes").get<std::vector<std::string>>(),
            .preprocessing = stored("fovea.preprocessing"),
            .provenance = stored_provenance(metadata, file),
            .operating_point =
                metadata.contains(kOperatingPointKey) ? stored(kOperatingPointKey) : Json()};
  } catch (const Json::exception& failure) {
    throw InputError("{}: the model's metadata are damaged: {}", file.string(), failure.what());
  }
}

ModelFile read_model(const Path& path) {
  const Path file = model_path(path);
  return {.info = read_model_info(file), .weights = read_safetensors(file).tensors, .path = file};
}

void write_model(const Path& path, const ModelInfo& info, const StateDict& weights) {
  std::string digits;
  for (const std::uint64_t sum : info.provenance.trained_on) {
    digits += checksum_text(sum);
  }
  write_safetensors(path, {.tensors = weights,
                           .metadata = {{"format", "pt"},
                                        {kModelFormatKey, std::to_string(kModelFormatVersion)},
                                        {"fovea.task", info.task},
                                        {"fovea.architecture", json_text(info.architecture)},
                                        {"fovea.classes", json_text(info.classes)},
                                        {"fovea.preprocessing", json_text(info.preprocessing)},
                                        {"fovea.training", json_text(info.provenance.notes)},
                                        {"fovea.trained_on", digits},
                                        {kOperatingPointKey, json_text(info.operating_point)}}});
}

}  // namespace fovea
