#include "fovea/tasks/diffusion/scores/stored_samples.h"

#include <fmt/ranges.h>

#include "fovea/base/error.h"
#include "fovea/tasks/diffusion/data/event_files.h"
#include "fovea/tasks/diffusion/data/events.h"

namespace fovea::diffusion {
namespace {

class SamplesBesideTruth : public PredictionFiles {
 public:
  SamplesBesideTruth(const std::deque<SamplesFile>& files, const Study& truth) : truth_(truth) {
    for (const SamplesFile& file : files) {
      for (std::int64_t row = 0; row < file.conditions(); ++row) {
        rows_.emplace_back(&file, row);
      }
    }
  }

  std::vector<Entry> entries() const override {
    std::vector<Entry> all;
    all.reserve(rows_.size());
    for (const auto& [file, row] : rows_) {
      const SamplesHeader& header = file->header();
      all.push_back({header.sources.empty() ? "" : header.sources[row],
                     header.checksums.empty() ? 0 : header.checksums[row]});
    }
    return all;
  }

  Fields read(std::size_t entry, std::int64_t index) const override {
    const auto& [file, row] = rows_[entry];
    const EventShape& shape = shape_of(truth_);
    const std::vector<std::int64_t> expected = {shape.target_channels, shape.height, shape.width};
    Fields predicted = {{"samples", file->read(reader_, row)}};
    if (const at::IntArrayRef found = predicted["samples"].sizes().slice(1); found != expected) {
      throw InputError("{}: its fields have the shape [{}]; expected [{}], as in {}",
                       file->path().string(), fmt::join(found, ", "), fmt::join(expected, ", "),
                       truth_[index].place());
    }
    // What stands where the truth has no data does not matter.
    if (const at::Tensor& samples = predicted["samples"];
        !masked_target(truth_, index).blanked(samples).isfinite().all().item<bool>()) {
      throw InputError("{}: row {} of 'samples' holds values that are not finite, or no data",
                       file->path().string(), row);
    }
    if (!file->header().labels.empty()) {
      predicted.set("label", at::scalar_tensor(file->header().labels[row], at::kLong));
    }
    return predicted;
  }

 private:
  const Study& truth_;
  Hdf5FieldReader reader_;
  std::vector<std::pair<const SamplesFile*, std::int64_t>> rows_;
};

}  // namespace

StoredSamples::StoredSamples(const Path& predictions, const std::string& sample_axis) {
  for (const Path& path : std::filesystem::is_directory(predictions) ? list_hdf5_files(predictions)
                                                                     : std::vector{predictions}) {
    if (files_.emplace_back(path, sample_axis).conditions() == 0) {
      files_.pop_back();
    }
  }
  if (files_.empty()) {
    throw InputError("{}: it holds no samples", predictions.string());
  }
}

Reading StoredSamples::reading_for(Reading given) const {
  const SamplesFile& first = files_.front();
  Reading stored{.crop = "none"};
  if (first.header().job.contains("reading")) {
    try {
      reading_from_json(stored, first.header().job["reading"]);
    } catch (const Json::exception& failure) {
      throw InputError("{}: its attribute 'job' is damaged: {}", first.path().string(),
                       failure.what());
    }
  }
  inherit_reading(given, stored);
  given.usual_size = first.sides();
  // The labels that the samples were drawn with stand, so the truth needs none.
  if (!first.header().labels.empty()) {
    given.label = 0;
  }
  if (given.first_axis == "auto") {
    given.first_axis =
        first.channels() > std::ssize(field_names(given.target)) ? "channels" : "samples";
  }
  return given;
}

std::unique_ptr<PredictionFiles> StoredSamples::beside(const Study& truth) const {
  return std::make_unique<SamplesBesideTruth>(files_, truth);
}

}  // namespace fovea::diffusion
