// A data set as the program that wrote it means it: MATLAB, netCDF-4, or any other.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/io/hdf5/cf_packing.h"
#include "fovea/io/hdf5/hdf5.h"

namespace fovea {

struct Hdf5Variable {
  /// The data set's.
  std::string name;
  /// As its own program shows it.
  std::vector<std::int64_t> shape;
  /// MATLAB's, whose axes are stored in reverse.
  bool is_reversed = false;
  CfPacking packing;
};

/// Throws InputError, with the way out, for what is no array of real numbers, and for a netCDF
/// dimension. `as_stored` leaves the axes and the values alone.
Hdf5Variable describe_variable(const ArrayFile& file, const std::string& name,
                               bool as_stored = false);

std::vector<std::int64_t> shape_as_meant(const ArrayFile& file, const Hdf5Dataset& dataset);

/// The arrays with two or more axes, by the names that describe_variable() takes, and with their
/// shapes as meant. Coordinates, their bounds, and MATLAB's scalars, vectors and text are not.
std::vector<Hdf5Dataset> field_datasets(const ArrayFile& file);

}  // namespace fovea
