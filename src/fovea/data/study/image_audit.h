#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/findings.h"
#include "fovea/data/study/split.h"
#include "fovea/data/study/twins.h"
#include "fovea/io/image/image.h"

namespace fovea {

/// What one look at a file showed. Fields mean what they do in Image.
struct ImageFacts {
  /// If false, there is a finding for the file, and no other field is set.
  bool readable = false;
  std::int64_t frames = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  at::ScalarType type = at::kByte;
  double full_scale = 0;
  bool has_alpha = false;
  int orientation = 1;
  /// Whether its colour channels differ anywhere: false for grey saved as RGB.
  bool coloured = false;
  /// Over all frames, and all channels but alpha.
  double minimum = 0;
  double maximum = 0;
  /// For each channel, over frames x height x width values.
  std::vector<double> sums;
  std::vector<double> square_sums;
  std::optional<DicomInfo> dicom;
  /// Of the file's bytes.
  std::uint64_t checksum = 0;
};

ImageFacts image_facts(const Image& image);

inline std::int64_t colour_channels(const ImageFacts& facts) {
  return facts.channels - (facts.has_alpha ? 1 : 0);
}

struct ImageAuditOptions {
  ImageReadOptions read;
  /// Makes missing and unreadable files warnings, for a caller that leaves them out.
  bool skip_unreadable = false;
  TwinSearch twins = TwinSearch::near;
  /// Where file `index` was listed, such as "train.csv:41", for messages. Optional.
  std::function<std::string(std::int64_t index)> origin;
  /// Gets each decoded image, on several threads at once and in any order. If it throws an
  /// InputError, the file counts as unreadable with that cause. Optional.
  std::function<void(std::int64_t index, const Image& image)> on_image;
};

struct ImageAudit {
  /// One for each file.
  std::vector<ImageFacts> facts;
  std::vector<TwinPair> twins;
  /// `missing` and `unreadable`, in the order of the files.
  std::vector<Finding> findings;
};

/// Decodes each file once, in parallel and with a progress bar, and keeps no pixels. An image with
/// a value that is not finite counts as unreadable.
ImageAudit audit_images(const std::vector<Path>& files, const ImageAuditOptions& options = {});

/// The `duplicate`, `near_duplicate`, `label_conflict` and `split_leak` warnings, one for each set
/// of connected twins. `names` are the files as the user knows them. `labels` and `subsets` have
/// an entry for each, or are empty; pass `subsets` only for a split that the user made.
std::vector<Finding> twin_findings(const std::vector<TwinPair>& twins,
                                   const std::vector<std::string>& names,
                                   const std::vector<std::string>& labels = {},
                                   const std::vector<Subset>& subsets = {});

/// The sets of connected twins, sorted, as merge_groups() takes them.
std::vector<std::vector<std::int64_t>> twin_groups(const std::vector<TwinPair>& twins);

}  // namespace fovea
