#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/hdf5/hdf5.h"
#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/weights/model_file.h"

namespace fovea::classify {

inline constexpr int kFeatureFormatVersion = 1;

/// What the series task needs to know about one image besides its features.
struct SliceInfo {
  /// As predictions name it.
  std::string image;
  /// Where it was; only used to pair it with the rows of a table.
  std::string path;
  /// Empty where neither the DICOM header nor a table gives it.
  std::string series;
  std::optional<double> position;
  /// A one-way hash; empty when not known.
  std::string patient;
  /// Where the slice model's run put it.
  std::optional<Subset> subset;
};

/// One for each input, without `subset`.
std::vector<SliceInfo> describe_slices(const Inputs& inputs);

/// For each of `names`, as a table writes them, the one slice that it means; else empty.
std::vector<std::optional<std::size_t>> find_slices(const std::vector<SliceInfo>& slices,
                                                    const std::vector<std::string>& names);

/// `predict --features`: runs `model` over `inputs` and writes an HDF5 file. It also holds the
/// model itself, and the split of the run that the model's file lies in.
void write_feature_file(const Path& path, const ModelFile& model, const Inputs& inputs,
                        const RunSettings& settings);

/// Such a file, open for reading from any thread. Throws InputError.
class FeatureFile {
 public:
  explicit FeatureFile(const Path& path);

  const Path& path() const { return reader_.path(); }
  const std::vector<SliceInfo>& slices() const { return slices_; }
  std::int64_t views() const { return views_; }
  std::int64_t width() const { return width_; }
  /// What the augmented views were drawn from.
  std::int64_t seed() const { return seed_; }

  /// float32 [rows, views, width].
  at::Tensor features(const std::vector<std::int64_t>& rows) const;
  ModelFile slice_model() const;

 private:
  Hdf5Reader reader_;
  std::vector<SliceInfo> slices_;
  std::int64_t views_ = 0;
  std::int64_t width_ = 0;
  std::int64_t seed_ = 0;
};

/// A model's metadata as one object, to be kept inside another file.
Json model_info_json(const ModelInfo& info);
/// Throws InputError, starting with `source`.
ModelInfo model_info_from_json(const Json& json, const Path& source);

}  // namespace fovea::classify
