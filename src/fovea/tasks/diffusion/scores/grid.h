#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json_fields.h"

namespace fovea::diffusion {

/// What the cells of a particle spectrum stand for, as a grid file declares it.
struct Grid {
  /// Along the first array axis: "pt" or "phi" on a polar grid, "px" or "py" on a Cartesian one.
  std::string rows;
  /// "counts"; "density", per unit of the two axes; or "area-density", per unit of px and py.
  std::string cells;
  /// Each is all the edges, or the two ends of equal bins. Angles are in radians. On a Cartesian
  /// grid `pt_edges` is optional, and gives the bins of the differential flow.
  std::vector<double> pt_edges;
  std::vector<double> phi_edges;
  std::vector<double> px_edges;
  std::vector<double> py_edges;
  /// Empty, or the cuts: only cells from the first to below the second count.
  std::vector<double> pt_range;
  /// Starts an error's message.
  std::string source;

  bool is_polar() const { return rows == "pt" || rows == "phi"; }
};

/// `source` is left out, as it is a path.
void visit(Grid& grid, const auto& field) {
  field("rows", grid.rows);
  field("cells", grid.cells);
  field("pt_edges", grid.pt_edges);
  field("phi_edges", grid.phi_edges);
  field("px_edges", grid.px_edges);
  field("py_edges", grid.py_edges);
  field("pt_range", grid.pt_range, kMayBeAbsent);
}

Grid read_grid(const Path& path);
/// Throws InputError for axes or edges that make no grid.
void require_valid(const Grid& grid);

/// A grid laid over a field. Tensors have one entry for each cell, row by row.
struct Cells {
  /// float64: the centre, and what turns the cell's value into a count.
  at::Tensor pt;
  at::Tensor phi;
  at::Tensor measure;
  /// int64: the cell's bin of `pt_edges`, or the number of bins if it is in none.
  at::Tensor pt_bin;
  std::vector<double> pt_edges;
  /// Whether the values are counts, which may then be those of single particles.
  bool holds_counts = false;
};

/// Throws InputError if the edges do not suit a field of this size.
Cells lay_out_cells(const Grid& grid, std::int64_t height, std::int64_t width);

}  // namespace fovea::diffusion
