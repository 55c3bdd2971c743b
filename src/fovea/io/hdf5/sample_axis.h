// Which axis of a variable counts its samples. Axes are counted from 0 in Hdf5Variable::shape, and
// if negative from its end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/hdf5/hdf5_variable.h"

namespace fovea {

/// `--sample-axis`: "first", "last" or a number. Empty for "auto" and "none".
std::optional<std::int64_t> parse_sample_axis(const std::string& text);

struct SampleAxisClues {
  /// `--sample-axis`, which decides.
  std::string given = "auto";
  /// What was given for the files that a model learnt from.
  std::string usual = "auto";
  /// The number of samples, as the labels show it.
  std::optional<std::int64_t> count;
  /// The height and width that a field should have; or empty.
  std::vector<std::int64_t> size;
};

/// For variables of three or more axes that hold the same samples. It is the first, except that
/// MATLAB's users put it first or last. In doubt it throws an InputError that names the option.
std::int64_t find_sample_axis(const Path& file, const std::vector<Hdf5Variable>& variables,
                              const SampleAxisClues& clues);

/// The axes of one sample in the order [C, H, W], or [H, W]. Channels come first unless the samples
/// are MATLAB's or last; then the shape tells.
std::vector<std::int64_t> field_axes(const Hdf5Variable& variable,
                                     std::optional<std::int64_t> sample_axis);
/// The lengths of those.
std::vector<std::int64_t> field_shape(const Hdf5Variable& variable,
                                      std::optional<std::int64_t> sample_axis);
/// The same axis, counted from 0.
std::int64_t axis_from_start(const Hdf5Variable& variable, std::int64_t axis);

}  // namespace fovea
