#include "fovea/tasks/diffusion/scores/samples_file.h"

#include <fmt/ranges.h>

#include "fovea/base/error.h"
#include "fovea/base/json_reader.h"

namespace fovea::diffusion {
namespace {

constexpr const char* kSamplesFormat = "fovea-samples";
constexpr int kSamplesFormatVersion = 1;

bool is_our_samples_format(const Json& attributes) {
  return attributes.value("format", Json()) == kSamplesFormat;
}

Json job_in(const Json& attributes) {
  const Json text = attributes.value("job", Json());
  Json job = text.is_string() ? parse_json_or_null(text.get<std::string>()) : Json();
  return job.is_object() ? job : Json();
}

}  // namespace

void write_samples_file(const Path& path, const SamplesHeader& header, at::IntArrayRef shape,
                        const std::function<at::Tensor(std::int64_t condition)>& samples_of) {
  Hdf5Writer file(path);
  file.set_attribute("format", kSamplesFormat);
  file.set_attribute("version", kSamplesFormatVersion);
  file.set_attribute("job", json_text(header.job));
  // A shard may have no condition, and its file still has the data set.
  file.append("samples", at::empty({0, shape[0], shape[1], shape[2], shape[3]}).squeeze(2));
  for (std::int64_t condition = 0; condition < std::ssize(header.sources); ++condition) {
    file.append("samples", samples_of(condition).unsqueeze(0).squeeze(2));
  }
  file.write("label", at::tensor(header.labels, at::kLong));
  file.write_strings("source", header.sources);
  file.commit();
}

std::optional<Json> samples_file_job(const Path& path) try {
  const Json attributes = Hdf5Reader(path).attributes();
  return is_our_samples_format(attributes) ? std::optional<Json>(job_in(attributes)) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

SamplesFile::SamplesFile(const Path& path) : file_(path), shape_(file_.describe("samples").shape) {
  if (const Json attributes = file_.attributes(); is_our_samples_format(attributes)) {
    if (attributes.value("version", Json()) != kSamplesFormatVersion) {
      throw InputError("{}: its format has the version {}; this program reads {}", path.string(),
                       json_text(attributes.value("version", Json())), kSamplesFormatVersion);
    }
    header_.job = job_in(attributes);
  }
  if (shape_.size() < 3 || shape_.size() > 5 || shape_[1] == 0) {
    throw InputError("{}: 'samples' has the shape [{}]; expected [conditions, samples, H, W]",
                     path.string(), fmt::join(shape_, ", "));
  }
  while (shape_.size() < 5) {
    shape_.insert(shape_.end() - 2, 1);
  }
  const auto require_one_each = [&](const char* name, std::int64_t count) {
    if (count != conditions()) {
      throw InputError("{}: '{}' has {} entries; expected one for each of the {} conditions",
                       path.string(), name, count, conditions());
    }
  };
  if (file_.has("source")) {
    header_.sources = file_.read_strings("source");
    require_one_each("source", std::ssize(header_.sources));
  }
  if (file_.has("label")) {
    const at::Tensor labels = file_.read("label", at::kLong);
    require_one_each("label", labels.numel());
    header_.labels.assign(labels.data_ptr<std::int64_t>(),
                          labels.data_ptr<std::int64_t>() + labels.numel());
  }
}

at::Tensor SamplesFile::read(std::int64_t condition) const {
  at::Tensor samples = file_.read_rows("samples", condition, 1).view(at::ArrayRef(shape_).slice(1));
  if (!samples.isfinite().all().item<bool>()) {
    throw InputError("{}: row {} of 'samples' holds values that are not finite", path().string(),
                     condition);
  }
  return samples;
}

}  // namespace fovea::diffusion
