// Which slices belong together: the one rule for volumes, enhanced files and the series task.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "fovea/io/image/image.h"

namespace fovea {

/// Slices of one series, orientation and phase.
struct SliceStack {
  /// By rising position, and else in the order given.
  std::vector<std::size_t> slices;
  /// What sets it apart within its series, such as "localizer" or "coronal, echo 2"; else empty.
  std::string distinction;
};

/// Reads `series`, `position`, `plane`, `phase` and `is_localizer`. The stacks of a series are
/// neighbours, with its phases in order. Slices that nothing tells apart may share a position.
std::vector<SliceStack> find_stacks(std::span<const DicomInfo> slices);

/// Millimetres within which two slices have one position.
inline constexpr double kSamePosition = 1e-3;

/// Whether the frames of one file lie in several places, unlike those of a cine loop.
bool are_slices(std::span<const DicomInfo> frames);

/// Whether rising positions lie on a regular grid, but for the rounding in headers.
bool are_evenly_spaced(const std::vector<double>& positions);

}  // namespace fovea
