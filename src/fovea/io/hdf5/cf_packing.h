// What stored numbers stand for, by sections 2.5.1 and 8.1 of the CF conventions.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "fovea/io/hdf5/hdf5.h"

namespace fovea {

struct CfPacking {
  double scale = 1;
  double offset = 0;
  /// With `_Unsigned`, what a negative stored number lacks: 256 for int8.
  double wrap = 0;
  /// Whether the file has a way to say "no data". NaN then says so too.
  bool has_no_data = false;
  /// Compared before unpacking.
  std::vector<double> fills;
  double valid_min = -HUGE_VAL;
  double valid_max = HUGE_VAL;
  /// Some older files give the valid range of packed integers as real numbers, in unpacked units.
  bool range_is_unpacked = false;
};

/// From the data set's attributes. In netCDF, each type has a fill value by default.
CfPacking read_cf_packing(const ArrayFile& file, const Hdf5Dataset& dataset, bool is_netcdf);

/// float32, with NaN for no data. `stored` must have lost nothing.
at::Tensor unpacked(const at::Tensor& stored, const CfPacking& packing);

}  // namespace fovea
