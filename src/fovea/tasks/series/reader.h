#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/tasks/classify/features/feature_file.h"
#include "fovea/tasks/classify/features/slices.h"

namespace fovea::series {

/// Where the slices and their labels are.
struct SliceSources {
  Path labels;
  /// `--val`, whose slices are in the same table of labels.
  Path validation;
  /// In training, which takes no images.
  bool needs_features = false;
};

/// Each case is a slice, and its whole is the series. One without labels is context.
/// The "image" of a slice from a feature file is its features: float32 [1, views, features, 1].
class SliceReader : public classify::SliceImageReader {
 public:
  explicit SliceReader(classify::ReaderSettings settings = {}, SliceSources sources = {})
      : SliceImageReader(std::move(settings)), sources_(std::move(sources)) {}

  /// A feature file, a folder of images or a table of them.
  Listing list(const Path& data, bool is_validation) override;
  /// One or more feature files, or else images, folders and tables of them.
  Listing list_inputs(const std::vector<Path>& inputs) override;
  ReaderTraits traits() const override;
  Image decode(const Case& listed, const std::string& role,
               const ImageReadOptions& options) const override;
  void read_labels(Study& study) override;

  /// Null when the slices are images. All files come from one slice model, with the same views.
  const classify::FeatureFile* first_file() const {
    return files_.empty() ? nullptr : files_.front().get();
  }
  /// That of the feature files.
  const ModelFile& slice_model() const { return slice_model_; }

  /// Its file and frame. The path is empty for stored features that do not say where it was.
  ImageSource image_source(const Case& slice) const;
  classify::SlicePlace place(const Case& slice) const;

 private:
  Listing list_slices(const Path& source);
  Cases stored_slices(const Path& path);
  void pair_labels(Listing& slices, std::size_t count);
  std::size_t file_number(const Case& slice) const;
  /// Null for an image.
  const classify::SliceInfo* stored(const Case& slice) const;
  classify::SlicePlace place(const Case& slice, const std::optional<DicomInfo>& header) const;

  SliceSources sources_;
  std::vector<std::shared_ptr<const classify::FeatureFile>> files_;
  ModelFile slice_model_;
  /// Paired with the labels together with DATA, and kept until they are asked for.
  Cases validation_;
};

}  // namespace fovea::series
