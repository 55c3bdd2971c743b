// From a scan as it is stored to the network's grid and values.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "fovea/data/box.h"
#include "fovea/data/study/audit/image_facts.h"
#include "fovea/data/transform/axis_filter.h"
#include "fovea/infer/symmetries.h"
#include "fovea/tasks/segment/data/scan.h"

namespace fovea::segment {

/// An axis that is so many times coarser than the finest takes the nearest values.
inline constexpr double kThickSliceRatio = 3;
inline constexpr double kLeastDeviation = 1e-8;

struct ChannelRule {
  /// "image" takes the z-score of each image, and "body" that of what is not zero around it.
  /// "stored" clips and scales by the numbers below, and "extremes" scales each image from 0 to 1.
  std::string scheme = "image";
  double low = 0;
  double high = 0;
  double mean = 0;
  double standard_deviation = 1;

  bool operator==(const ChannelRule&) const = default;
};

void visit(ChannelRule& rule, const auto& field) {
  field("scheme", rule.scheme);
  field("low", rule.low);
  field("high", rule.high);
  field("mean", rule.mean);
  field("standard_deviation", rule.standard_deviation);
}

/// How any scan is laid on the network's axes.
struct GridRule {
  /// Whether a patient's axes first turn to superior, anterior and right.
  bool reorients = true;
  /// Which axis of those each of the network's is.
  Index3 axis_order = {0, 1, 2};
  /// Whether spacings are millimetres from the files. Otherwise every pixel counts as 1.
  bool is_physical = false;
  /// Stands in for a file that gives none.
  Spacing usual_spacing = {1, 1, 1};
  /// 0 leaves an axis as it is.
  Spacing spacing = {0, 1, 1};
  bool antialiases = true;
  /// Whether a border of zeros is cut off first, as nnU-Net does.
  bool crops_zeros = false;

  bool operator==(const GridRule&) const = default;
};

void visit(GridRule& rule, const auto& field) {
  field("reorients", rule.reorients);
  field("axis_order", rule.axis_order);
  field("is_physical", rule.is_physical);
  field("usual_spacing", rule.usual_spacing);
  field("spacing", rule.spacing);
  field("antialiases", rule.antialiases);
  field("crops_zeros", rule.crops_zeros);
}

struct Preparation {
  GridRule grid;
  /// One for each channel.
  std::vector<ChannelRule> intensities;
  bool is_colour = false;
  /// Whether a case's files end in _0000, _0001 and so on.
  bool has_channel_files = false;
  bool takes_volumes = false;

  std::int64_t channels() const { return std::ssize(intensities); }
};

void visit(Preparation& preparation, const auto& field) {
  field("grid", preparation.grid);
  field("intensities", preparation.intensities);
  field("is_colour", preparation.is_colour);
  field("has_channel_files", preparation.has_channel_files);
  field("takes_volumes", preparation.takes_volumes);
}

/// Along the axes as the file stores them; 1 where it gives none.
Spacing stored_spacing(const ImageFacts& facts);
bool is_patient_volume(const ImageFacts& facts);

/// One scan under a GridRule. All but `turn` is in the network's order of axes.
struct ScanGrid {
  ScanGrid(const ImageFacts& facts, const GridRule& rule);

  Index3 resampled_sizes() const;
  /// From the cropped scan to the network's grid, or back.
  std::array<AxisTaps, 3> taps(Interpolation interpolation, bool is_back = false) const;

  infer::View turn;
  Index3 sizes{};
  Spacing spacing{};
  Spacing wanted_spacing{};
  VoxelBox crop;
  bool antialiases;
};

/// float32 [depth, height, width, channels], normalised and then resampled. It sets `grid.crop`.
at::Tensor prepare_scan(const Scan& scan, const Preparation& preparation, ScanGrid& grid);

}  // namespace fovea::segment
