#include "fovea/tasks/classify/features/feature_file.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/io/path_index.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/weights/safetensors.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea::classify {
namespace {

template <typename Field>
std::vector<std::string> slice_texts(const std::vector<SliceInfo>& slices, const Field& field) {
  std::vector<std::string> texts(slices.size());
  std::ranges::transform(slices, texts.begin(), field);
  return texts;
}

/// HDF5 data sets of ours are signed, so checksums keep their bits as int64.
at::Tensor checksum_tensor(const std::vector<std::uint64_t>& checksums) {
  return at::tensor(std::vector<std::int64_t>(checksums.begin(), checksums.end()), at::kLong);
}

std::vector<std::uint64_t> read_checksums(const Hdf5Reader& reader, const std::string& name) {
  const at::Tensor stored = reader.read(name, at::kLong).contiguous();
  const auto* first = stored.const_data_ptr<std::int64_t>();
  return {first, first + stored.numel()};
}

void write_slice_columns(Hdf5Writer& writer, const std::vector<SliceInfo>& slices) {
  writer.write_strings("image", slice_texts(slices, &SliceInfo::image));
  writer.write_strings("path", slice_texts(slices, &SliceInfo::path));
  writer.write_strings("series", slice_texts(slices, &SliceInfo::series));
  writer.write_strings("patient", slice_texts(slices, &SliceInfo::patient));
  writer.write_strings("subset", slice_texts(slices, [](const SliceInfo& slice) {
                         return slice.subset ? subset_name(*slice.subset) : "";
                       }));
  std::vector<double> positions(slices.size());
  std::ranges::transform(slices, positions.begin(), [](const SliceInfo& slice) {
    return slice.position.value_or(std::numeric_limits<double>::quiet_NaN());
  });
  writer.write("position", at::tensor(positions, at::kDouble));
  std::vector<std::uint64_t> contents(slices.size());
  std::ranges::transform(slices, contents.begin(),
                         [](const SliceInfo& slice) { return slice.content.value_or(0); });
  writer.write("content", checksum_tensor(contents));
  std::vector<std::int64_t> frames(slices.size());
  std::ranges::transform(slices, frames.begin(),
                         [](const SliceInfo& slice) { return slice.frame.value_or(-1); });
  if (std::ranges::any_of(frames, [](std::int64_t frame) { return frame >= 0; })) {
    writer.write("frame", at::tensor(frames, at::kLong));
  }
}

std::vector<SliceInfo> read_slice_columns(const Hdf5Reader& reader, std::int64_t count,
                                          bool has_contents) {
  const auto require_count = [&](const std::string& name, std::int64_t found) {
    if (found != count) {
      throw InputError("{}: '{}' has {} entries, but 'features' has {}", reader.path().string(),
                       name, found, count);
    }
  };
  const auto column = [&](const std::string& name) {
    std::vector<std::string> texts = reader.read_strings(name);
    require_count(name, std::ssize(texts));
    return texts;
  };
  const auto images = column("image");
  const auto paths = column("path");
  const auto series = column("series");
  const auto patients = column("patient");
  const auto subsets = column("subset");
  const at::Tensor positions = reader.read("position", at::kDouble).contiguous();
  require_count("position", positions.numel());
  const Path folder = absolute_path(reader.path()).parent_path();
  std::vector<SliceInfo> slices(count);
  for (std::int64_t row = 0; row < count; ++row) {
    const double position = positions.const_data_ptr<double>()[row];
    slices[row] = {
        .image = images[row],
        .path = paths[row].empty() ? "" : (folder / paths[row]).lexically_normal().string(),
        .series = series[row],
        .patient = patients[row],
        .position = std::isfinite(position) ? std::optional(position) : std::nullopt,
        .subset = parse_subset(subsets[row])};
  }
  if (has_contents) {
    const std::vector<std::uint64_t> contents = read_checksums(reader, "content");
    require_count("content", std::ssize(contents));
    for (std::int64_t row = 0; row < count; ++row) {
      slices[row].content = contents[row];
    }
  }
  if (reader.has("frame")) {
    const at::Tensor frames = reader.read("frame", at::kLong).contiguous();
    require_count("frame", frames.numel());
    for (std::int64_t row = 0; row < count; ++row) {
      const std::int64_t frame = frames.const_data_ptr<std::int64_t>()[row];
      slices[row].frame = frame >= 0 ? std::optional(frame) : std::nullopt;
    }
  }
  return slices;
}

Path require_feature_content(const Path& path) {
  if (std::filesystem::exists(path) && !is_hdf5_file(path)) {
    throw InputError("{}: expected the HDF5 file that `fovea predict --features` writes",
                     path.string());
  }
  return path;
}

}  // namespace

std::vector<std::optional<std::size_t>> find_slices(const std::vector<SliceInfo>& slices,
                                                    const std::vector<std::string>& names) {
  const PathIndex by_path(slice_texts(slices, [](const SliceInfo& slice) {
    return slice.path.empty() ? slice.image : slice.path;
  }));
  const PathIndex by_name(slice_texts(slices, &SliceInfo::image));
  std::vector<std::optional<std::size_t>> found(names.size());
  std::ranges::transform(names, found.begin(), [&](const std::string& name) {
    const std::vector<std::string> parts = path_parts(name);
    std::vector<std::size_t> fitting = by_path.ending_in(parts);
    if (fitting.size() != 1) {
      fitting = by_name.moved_from(parts);
    }
    return fitting.size() == 1 ? std::optional(fitting.front()) : std::nullopt;
  });
  return found;
}

NestedModelInfo nested_info(const ModelFile& classifier) {
  return {to_model_info(to_model_spec(classifier.info, classifier.path))};
}

void write_feature_columns(Hdf5Writer& writer, const std::vector<SliceInfo>& slices,
                           const ModelFile& model, std::int64_t seed) {
  writer.set_attribute(kFeatureFormatKey, kFeatureFormatVersion);
  writer.set_attribute("seed", seed);
  write_slice_columns(writer, slices);
  std::string bytes;
  serialize_safetensors({.tensors = model.weights}, [&](std::string_view part) { bytes += part; });
  writer.write("slice_model", at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte));
  writer.write_strings("slice_model_info", {json_text(fields_to_json(nested_info(model)))});
  const Provenance& provenance = model.info.provenance;
  writer.write_strings("slice_model_training", {json_text(provenance.notes)});
  if (!provenance.trained_on.empty()) {
    writer.write("slice_model_trained_on", checksum_tensor(provenance.trained_on));
  }
}

FeatureFile::FeatureFile(const Path& path) : reader_(require_feature_content(path)) {
  const Json attributes = reader_.attributes();
  const Json version = attributes.value(kFeatureFormatKey, Json());
  const Json seed = attributes.value("seed", Json());
  if (!version.is_number_integer() || !seed.is_number_integer()) {
    throw InputError("{}: this HDF5 file was not written by `fovea predict --features`",
                     path.string());
  }
  if (version > kFeatureFormatVersion) {
    throw InputError(
        "{}: the features have format version {}, but Fovea {} reads up to version {}; use a newer "
        "Fovea",
        path.string(), version.dump(), fovea_version(), kFeatureFormatVersion);
  }
  const std::vector<std::int64_t> shape = reader_.describe("features").shape;
  if (shape.size() != 3 || std::ranges::min(shape) < 1) {
    throw InputError("{}: 'features' is not [slices, views, features]", path.string());
  }
  version_ = version.get<std::int64_t>();
  slices_ = read_slice_columns(reader_, shape[0], version_ > 1);
  views_ = shape[1];
  width_ = shape[2];
  seed_ = seed.get<std::int64_t>();
}

ModelFile FeatureFile::slice_model() const {
  const at::Tensor bytes = reader_.read("slice_model", at::kByte).contiguous();
  const std::string_view content = tensor_bytes(bytes);
  const auto stored_json = [&](const std::string& name) {
    return parse_json(join(reader_.read_strings(name), ""), path().string() + ": " + name);
  };
  NestedModelInfo nested;
  const Json info = stored_json("slice_model_info");
  read_metadata(path(), [&] { fields_from_json(nested, info); });
  Provenance& provenance = nested.info.provenance;
  if (version_ > 1) {
    provenance.notes = stored_json("slice_model_training");
  }
  if (reader_.has("slice_model_trained_on")) {
    provenance.trained_on = read_checksums(reader_, "slice_model_trained_on");
    std::ranges::sort(provenance.trained_on);
  }
  return {.info = std::move(nested.info),
          .weights = parse_safetensors(content, path().string() + ": slice_model").tensors,
          .path = path()};
}

}  // namespace fovea::classify
