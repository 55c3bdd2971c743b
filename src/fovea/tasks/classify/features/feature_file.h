#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/split/split.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/weights/model_file.h"

namespace fovea::classify {

inline constexpr const char* kFeatureFormatKey = "fovea.features.format";
inline constexpr int kFeatureFormatVersion = 2;

/// What the series task needs to know about one image besides its features.
struct SliceInfo {
  /// As predictions name it.
  std::string image;
  /// Where it was; empty if the file does not say.
  std::string path;
  /// Empty where neither the DICOM header nor a table gives them. See
  /// FeatureFile::has_own_numbers().
  std::string series;
  std::string patient;
  std::optional<double> position;
  /// Where the slice model's run put it.
  std::optional<Subset> subset;
  /// As Case::content. Format version 1 has none.
  std::optional<std::uint64_t> content;
  /// Which of its file's frames it is, if those are slices.
  std::optional<std::int64_t> frame;
};

/// For each of `names`, as a table writes them, the one slice that it means; else empty.
std::vector<std::optional<std::size_t>> find_slices(const std::vector<SliceInfo>& slices,
                                                    const std::vector<std::string>& names);

/// A model's metadata without its provenance, to be kept inside another file.
struct NestedModelInfo {
  ModelInfo info;
};

void visit(NestedModelInfo& nested, const auto& field) {
  field("task", nested.info.task);
  field("architecture", nested.info.architecture);
  field("classes", nested.info.classes);
  field("preprocessing", nested.info.preprocessing);
}

/// A classifier's metadata as they are written today, and so without what is unsafe to share.
NestedModelInfo nested_info(const ModelFile& classifier);

/// All of a feature file but the features. `slices` have their paths as they are to be stored.
void write_feature_columns(Hdf5Writer& writer, const std::vector<SliceInfo>& slices,
                           const ModelFile& model, std::int64_t seed);

/// What `predict --features` wrote, open for reading from any thread. Throws InputError.
class FeatureFile {
 public:
  explicit FeatureFile(const Path& path);

  const Path& path() const { return reader_.path(); }
  /// Their paths are absolute.
  const std::vector<SliceInfo>& slices() const { return slices_; }
  /// Whether series and patients are numbers that mean nothing in another file.
  bool has_own_numbers() const { return version_ > 1; }
  std::int64_t views() const { return views_; }
  std::int64_t width() const { return width_; }
  /// What the augmented views were drawn from.
  std::int64_t seed() const { return seed_; }
  /// float32 [1, views, width].
  at::Tensor features(std::int64_t row) const { return reader_.read_rows("features", row, 1); }
  ModelFile slice_model() const;

 private:
  Hdf5Reader reader_;
  std::vector<SliceInfo> slices_;
  std::int64_t version_ = 0;
  std::int64_t views_ = 0;
  std::int64_t width_ = 0;
  std::int64_t seed_ = 0;
};

}  // namespace fovea::classify
