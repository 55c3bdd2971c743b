#include "fovea/tasks/diffusion/sampling/samples_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/json/json_reader.h"

namespace fovea::diffusion {
namespace {

constexpr const char* kSamplesFormat = "fovea-samples";
constexpr int kSamplesFormatVersion = 2;

bool is_our_samples_format(const Json& attributes) {
  return attributes.value("format", Json()) == kSamplesFormat;
}

/// Null unless the attribute is the text of a JSON object.
Json object_in(const Json& attributes, const char* name) {
  const Json text = attributes.value(name, Json());
  Json object = text.is_string() ? parse_json_or_null(text.get<std::string>()) : Json();
  return object.is_object() ? object : Json();
}

SamplesHeader header_in(const Json& attributes, const Path& path) {
  const Json version = attributes.value("version", Json());
  if (!version.is_number_integer() || version < 1 || version > kSamplesFormatVersion) {
    throw InputError("{}: its format has the version {}; this program reads up to {}",
                     path.string(), json_text(version), kSamplesFormatVersion);
  }
  SamplesHeader header{.job = object_in(attributes, "job")};
  try {
    fields_from_json(header.grid, object_in(attributes, "grid"));
  } catch (const Json::exception& failure) {
    throw InputError("{}: its attribute 'grid' is damaged: {}", path.string(), failure.what());
  }
  if (header.grid) {
    header.grid->source = "the grid of " + path.string();
    require_valid(*header.grid);
  }
  return header;
}

std::uint64_t parse_condition_checksum(const std::string& text, const Path& path) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw InputError("{}: 'checksum' holds '{}'; expected 16 hexadecimal digits", path.string(),
                     text);
  }
  return value;
}

}  // namespace

SamplesWriter::SamplesWriter(const Path& path, at::IntArrayRef shape) : file_(path) {
  // A shard may have no condition, and its file still has the data set.
  file_.append("samples", at::empty({0, shape[0], shape[1], shape[2], shape[3]}).squeeze(2));
  for (const char* name : {"mean", "std"}) {
    file_.append(name, at::empty({0, shape[1], shape[2], shape[3]}).squeeze(1));
  }
}

void SamplesWriter::add(const at::Tensor& samples) {
  file_.append("samples", samples.unsqueeze(0).squeeze(2));
  const at::Tensor exact = samples.to(at::kDouble);
  const at::Tensor deviation = samples.size(0) > 1 ? exact.std(0) : at::full_like(exact[0], NAN);
  file_.append("mean", exact.mean(0).to(at::kFloat).unsqueeze(0).squeeze(1));
  file_.append("std", deviation.to(at::kFloat).unsqueeze(0).squeeze(1));
}

void SamplesWriter::commit(const SamplesHeader& header) {
  file_.set_attribute("format", kSamplesFormat);
  file_.set_attribute("version", kSamplesFormatVersion);
  file_.set_attribute("job", json_text(header.job));
  if (header.grid) {
    file_.set_attribute("grid", json_text(fields_to_json(header.grid)));
  }
  std::vector<std::string> checksums(header.checksums.size());
  std::ranges::transform(header.checksums, checksums.begin(), checksum_text);
  file_.write("label", at::tensor(header.labels, at::kLong));
  file_.write_strings("source", header.sources);
  file_.write_strings("checksum", checksums);
  file_.commit();
}

std::optional<Json> samples_file_job(const Path& path) try {
  const Json attributes = Hdf5Reader(path).attributes();
  return is_our_samples_format(attributes) ? std::optional<Json>(object_in(attributes, "job"))
                                           : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

SamplesFile::SamplesFile(const Path& path, const std::string& sample_axis) {
  const std::shared_ptr<const ArrayFile> opened = open_array_file(path);
  const ArrayFile& file = *opened;
  const Hdf5Variable variable = describe_variable(file, "samples");
  if (const Json attributes = file.attributes(); is_our_samples_format(attributes)) {
    header_ = header_in(attributes, path);
  }
  const std::size_t axes = variable.shape.size();
  if (axes < 3 || axes > 5 || variable.shape[1] == 0) {
    throw InputError("{}: 'samples' has the shape [{}]; expected [conditions, samples, H, W]",
                     path.string(), fmt::join(variable.shape, ", "));
  }
  fields_ = locate_fields(file, variable,
                          variable.is_reversed && axes < 5
                              ? find_sample_axis(path, {variable}, {.given = sample_axis})
                              : 0);
  unwritten_ = unwritten_samples(file, fields_);
  shape_ = fields_.shape();
  shape_.insert(shape_.begin(), fields_.count());
  while (shape_.size() < 5) {
    shape_.insert(shape_.end() - 2, 1);
  }
  const auto require_one_each = [&](const char* name, std::int64_t count) {
    if (count != conditions()) {
      throw InputError("{}: '{}' has {} entries; expected one for each of the {} conditions",
                       path.string(), name, count, conditions());
    }
  };
  if (file.has("source")) {
    header_.sources = file.read_strings("source");
    require_one_each("source", std::ssize(header_.sources));
  }
  if (file.has("checksum")) {
    for (const std::string& text : file.read_strings("checksum")) {
      header_.checksums.push_back(parse_condition_checksum(text, path));
    }
    require_one_each("checksum", std::ssize(header_.checksums));
  }
  if (file.has("label")) {
    const at::Tensor labels = file.read("label", at::kLong);
    require_one_each("label", labels.numel());
    header_.labels.assign(labels.data_ptr<std::int64_t>(),
                          labels.data_ptr<std::int64_t>() + labels.numel());
  }
}

at::Tensor SamplesFile::read(const Hdf5FieldReader& files, std::int64_t condition) const {
  if (unwritten_[condition]) {
    throw InputError("{}: row {} of 'samples' was never written in full", path().string(),
                     condition);
  }
  const at::Tensor samples = files.read(fields_, condition);
  require_unchanged(fields_);
  return samples.view(at::ArrayRef(shape_).slice(1));
}

}  // namespace fovea::diffusion
