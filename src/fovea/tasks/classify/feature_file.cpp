#include "fovea/tasks/classify/feature_file.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/json_reader.h"
#include "fovea/base/log.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/io/path_index.h"
#include "fovea/io/table/table.h"
#include "fovea/weights/safetensors.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea::classify {
namespace {

constexpr const char* kFeatureFormatKey = "fovea.features.format";

template <typename Field>
std::vector<std::string> slice_texts(const std::vector<SliceInfo>& slices, const Field& field) {
  std::vector<std::string> texts(slices.size());
  std::ranges::transform(slices, texts.begin(), field);
  return texts;
}

void take_run_split(std::vector<SliceInfo>& slices, const Path& split_file) {
  if (!std::filesystem::exists(split_file)) {
    log_warning(
        "the model is not in a run folder, so the features carry no split; a series model can "
        "then be validated on slices that this model trained on");
    return;
  }
  const Table table = read_table(split_file, {"sample", "subset"});
  const std::size_t sample = table.column("sample");
  const std::size_t subset = table.column("subset");
  std::vector<std::string> names(table.rows.size());
  std::ranges::transform(table.rows, names.begin(),
                         [&](const TableRow& row) { return row.cells[sample]; });
  const auto found = find_slices(slices, names);
  for (std::size_t row = 0; row < names.size(); ++row) {
    if (const std::optional<std::size_t> slice = found[row]) {
      slices[*slice].subset = parse_subset(table.rows[row].cells[subset]);
    }
  }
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
}

std::vector<SliceInfo> read_slice_columns(const Hdf5Reader& reader, std::int64_t count) {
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
  std::vector<SliceInfo> slices(count);
  for (std::int64_t row = 0; row < count; ++row) {
    const double position = positions.const_data_ptr<double>()[row];
    slices[row] = {.image = images[row],
                   .path = paths[row],
                   .series = series[row],
                   .position = std::isfinite(position) ? std::optional(position) : std::nullopt,
                   .patient = patients[row],
                   .subset = parse_subset(subsets[row])};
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

std::vector<SliceInfo> describe_slices(const Inputs& inputs) {
  std::vector<SliceInfo> slices(inputs.records.size());
  for (std::size_t index = 0; index < slices.size(); ++index) {
    const Record& record = inputs.records[index];
    const DicomInfo header = inputs.headers[index].value_or(DicomInfo{});
    const std::string group = record.group.empty() ? "" : checksum_text(checksum(record.group));
    slices[index] = {.image = record.name,
                     .path = absolute_path(record.file).string(),
                     .series = record.series.empty() ? header.series : record.series,
                     .position = record.position ? record.position : header.position,
                     .patient = header.patient.empty() ? group : header.patient};
  }
  return slices;
}

std::vector<std::optional<std::size_t>> find_slices(const std::vector<SliceInfo>& slices,
                                                    const std::vector<std::string>& names) {
  const PathIndex by_path(slice_texts(slices, &SliceInfo::path));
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

void write_feature_file(const Path& path, const ModelFile& model, const Inputs& inputs,
                        const RunSettings& settings) {
  const std::vector<Classifier> classifiers = {load_classifier(model, settings.machine.device)};
  if (!is_first_process()) {
    run_classifiers(classifiers, inputs.records, settings, [](std::int64_t, const auto&) {});
    return;
  }
  std::vector<SliceInfo> slices = describe_slices(inputs);
  if (!model.path.empty()) {
    take_run_split(slices, model.path.parent_path() / "split.csv");
  }
  Hdf5Writer writer(path);
  writer.set_attribute(kFeatureFormatKey, kFeatureFormatVersion);
  writer.set_attribute("seed", settings.seed);
  write_slice_columns(writer, slices);
  std::string bytes;
  serialize_safetensors({.tensors = model.weights}, [&](std::string_view part) { bytes += part; });
  writer.write("slice_model", at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte));
  writer.write_strings("slice_model_info", {json_text(model_info_json(model.info))});
  run_classifiers(classifiers, inputs.records, settings,
                  [&](std::int64_t /*first*/, const std::vector<Outputs>& outputs) {
                    writer.append("features", outputs.front().features);
                  });
  writer.commit();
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
  slices_ = read_slice_columns(reader_, shape[0]);
  views_ = shape[1];
  width_ = shape[2];
  seed_ = seed.get<std::int64_t>();
}

at::Tensor FeatureFile::features(const std::vector<std::int64_t>& rows) const {
  // Neighbouring rows are read together, in whatever order they were asked for.
  const auto [sorted, order] = at::tensor(rows, at::kLong).sort();
  const auto* row = sorted.const_data_ptr<std::int64_t>();
  std::vector<at::Tensor> runs;
  for (std::int64_t begin = 0, end = 1; begin < std::ssize(rows); ++end) {
    if (end == std::ssize(rows) || row[end] != row[end - 1] + 1) {
      runs.push_back(reader_.read_rows("features", row[begin], end - begin));
      begin = end;
    }
  }
  return at::cat(runs).index_select(0, order.argsort());
}

ModelFile FeatureFile::slice_model() const {
  const at::Tensor bytes = reader_.read("slice_model", at::kByte).contiguous();
  const std::string_view content = tensor_bytes(bytes);
  const std::vector<std::string> info = reader_.read_strings("slice_model_info");
  const Json json = parse_json_or_null(info.empty() ? "" : info.front());
  return {.info = model_info_from_json(json, path()),
          .weights = parse_safetensors(content, path().string() + ": slice_model").tensors,
          .path = path()};
}

Json model_info_json(const ModelInfo& info) {
  return {{"task", info.task},
          {"architecture", info.architecture},
          {"classes", info.classes},
          {"preprocessing", info.preprocessing}};
}

ModelInfo model_info_from_json(const Json& json, const Path& source) {
  try {
    return {.task = json.at("task").get<std::string>(),
            .architecture = json.at("architecture"),
            .classes = json.at("classes").get<std::vector<std::string>>(),
            .preprocessing = json.at("preprocessing")};
  } catch (const Json::exception& failure) {
    throw InputError("{}: the slice model's metadata are damaged: {}", source.string(),
                     failure.what());
  }
}

}  // namespace fovea::classify
