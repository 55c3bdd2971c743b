#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/tasks/superres/data/picture.h"

namespace fovea::superres {

struct GalleryOptions {
  /// Any of "results", "residuals" and "branches".
  std::vector<std::string> kinds;
  /// Multiplies residuals and branch corrections. Unset: each image is stretched.
  std::optional<double> gain;

  bool wants(const std::string& kind) const;
};

/// Writes the result, residual and branch images that were asked for, each kind in its folder.
class Gallery {
 public:
  Gallery(Path folder, GalleryOptions options);

  /// A portable file stem for a page of an image, which no other call returns.
  std::string claim_stem(const Path& image, std::optional<std::int64_t> page);

  /// `result`: [C, H, W], quantised, in the units of the HR image.
  void add(const std::string& stem, int scale, const Pair& pair, const at::Tensor& result);
  /// `branches`: [branches, C, H, W], unquantised.
  void add_branches(const std::string& stem, int scale, const at::Tensor& branches,
                    const Levels& levels);

  /// Writes `ranges.csv` beside the residual and branch images: each one's lowest and highest
  /// value, in the data's own units.
  void finish() const;

 private:
  void write_shades(const std::string& kind, const std::string& name, const at::Tensor& values,
                    double peak, std::optional<double> gain);

  Path folder_;
  GalleryOptions options_;
  UniqueNames stems_;
  std::map<std::string, std::string> range_tables_;
};

/// 8-bit shades of `values`: their minimum becomes 0 and their maximum 255, and a constant 0.
at::Tensor stretched(const at::Tensor& values);

}  // namespace fovea::superres
