#include "fovea/tasks/diffusion/scores/grid.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <functional>
#include <numbers>

#include "fovea/base/error.h"
#include "fovea/base/options/config_file.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kDefaultPtBins = 8;
/// A full turn, and room for a typed 6.3.
constexpr double kWidestTurn = (2 * std::numbers::pi) + 0.02;

void require_rising_edges(const Grid& grid, const char* key, const std::vector<double>& edges) {
  if (edges.size() < 2 || std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) {
    throw InputError("{}: {} is {}; expected two or more rising numbers", grid.source, key,
                     edges.empty() ? "missing" : json_text(edges));
  }
}

struct GridAxis {
  at::Tensor edges;
  /// [H * W]: the same for all cells along the other axis.
  at::Tensor centres;
  at::Tensor widths;
};

GridAxis lay_out_axis(const Grid& grid, const std::string& name, const std::vector<double>& given,
                      std::int64_t height, std::int64_t width) {
  const bool along_rows = grid.rows == name;
  const std::int64_t bins = along_rows ? height : width;
  if (given.size() != 2 && std::ssize(given) != bins + 1) {
    throw InputError("{}: {}-edges has {} numbers; expected the two ends, or {} for the {} {}",
                     grid.source, name, given.size(), bins + 1, bins,
                     along_rows ? "rows" : "columns");
  }
  const at::Tensor edges = given.size() == 2
                               ? at::linspace(given[0], given[1], bins + 1, at::kDouble)
                               : at::tensor(given, at::kDouble);
  const auto spread = [&](const at::Tensor& values) {
    return values.unsqueeze(along_rows ? 1 : 0).expand({height, width}).flatten();
  };
  return {edges, spread((edges.slice(0, 1) + edges.slice(0, 0, -1)) / 2), spread(edges.diff())};
}

Cells with_pt_bins(Cells cells, const at::Tensor& edges) {
  const at::Tensor bin = at::bucketize(cells.pt.contiguous(), edges, false, /*right=*/true) - 1;
  cells.pt_bin = bin.masked_fill(bin < 0, edges.numel() - 1);
  cells.pt_edges.assign(edges.data_ptr<double>(), edges.data_ptr<double>() + edges.numel());
  return cells;
}

Cells polar_cells(const Grid& grid, std::int64_t height, std::int64_t width) {
  const GridAxis pt = lay_out_axis(grid, "pt", grid.pt_edges, height, width);
  const GridAxis phi = lay_out_axis(grid, "phi", grid.phi_edges, height, width);
  const at::Tensor measure = pt.widths * phi.widths;
  return with_pt_bins(
      {pt.centres, phi.centres, grid.cells == "area-density" ? measure * pt.centres : measure},
      pt.edges);
}

Cells cartesian_cells(const Grid& grid, std::int64_t height, std::int64_t width) {
  const GridAxis px = lay_out_axis(grid, "px", grid.px_edges, height, width);
  const GridAxis py = lay_out_axis(grid, "py", grid.py_edges, height, width);
  const at::Tensor pt = at::hypot(px.centres, py.centres);
  // Beyond the largest circle inside the grid, a ring is cut and would show a flow of its own.
  const double radius = std::min(
      {-grid.px_edges.front(), grid.px_edges.back(), -grid.py_edges.front(), grid.py_edges.back()});
  const double last = radius > 0 ? radius : pt.max().item<double>();
  return with_pt_bins({pt, at::atan2(py.centres, px.centres), px.widths * py.widths},
                      grid.pt_edges.empty() ? at::linspace(0, last, kDefaultPtBins + 1, at::kDouble)
                                            : at::tensor(grid.pt_edges, at::kDouble));
}

}  // namespace

Grid read_grid(const Path& path) {
  Grid grid{.source = path.string()};
  OptionSet keys;
  keys.add("rows", grid.rows, "").choices({"pt", "phi", "px", "py"});
  keys.add("cells", grid.cells, "").choices({"counts", "density", "area-density"});
  keys.add("pt-edges", grid.pt_edges, "");
  keys.add("phi-edges", grid.phi_edges, "");
  keys.add("px-edges", grid.px_edges, "");
  keys.add("py-edges", grid.py_edges, "");
  keys.add("pt-range", grid.pt_range, "");
  apply_config(path, keys);
  require_valid(grid);
  return grid;
}

void require_valid(const Grid& grid) {
  if (grid.rows.empty() || grid.cells.empty()) {
    throw InputError(
        "{}: expected `rows` (pt, phi, px or py) and `cells` (counts, density or area-density)",
        grid.source);
  }
  if (grid.is_polar() ? !grid.px_edges.empty() || !grid.py_edges.empty()
                      : !grid.phi_edges.empty()) {
    throw InputError("{}: it mixes polar and Cartesian axes", grid.source);
  }
  if (!grid.pt_range.empty() &&
      (grid.pt_range.size() != 2 || grid.pt_range[0] >= grid.pt_range[1])) {
    throw InputError("{}: pt-range is {}; expected a lower and a higher pT", grid.source,
                     json_text(grid.pt_range));
  }
  if (grid.is_polar() || !grid.pt_edges.empty()) {
    require_rising_edges(grid, "pt-edges", grid.pt_edges);
    if (grid.pt_edges.front() < 0) {
      throw InputError("{}: pt-edges start at {}; expected 0 or more", grid.source,
                       grid.pt_edges.front());
    }
  }
  if (!grid.is_polar()) {
    require_rising_edges(grid, "px-edges", grid.px_edges);
    require_rising_edges(grid, "py-edges", grid.py_edges);
    return;
  }
  require_rising_edges(grid, "phi-edges", grid.phi_edges);
  if (const double turn = grid.phi_edges.back() - grid.phi_edges.front(); turn > kWidestTurn) {
    throw InputError("{}: phi-edges span {}; expected radians, so at most 2 pi", grid.source, turn);
  }
}

Cells lay_out_cells(const Grid& grid, std::int64_t height, std::int64_t width) {
  Cells cells =
      grid.is_polar() ? polar_cells(grid, height, width) : cartesian_cells(grid, height, width);
  if (grid.cells == "counts") {
    cells.measure = at::ones_like(cells.measure);
    cells.holds_counts = true;
  }
  if (!grid.pt_range.empty()) {
    cells.measure =
        cells.measure * ((cells.pt >= grid.pt_range[0]) & (cells.pt < grid.pt_range[1]));
    if (!cells.measure.any().item<bool>()) {
      throw InputError("{}: no cell has a pT from {} to {}", grid.source, grid.pt_range[0],
                       grid.pt_range[1]);
    }
  }
  return cells;
}

}  // namespace fovea::diffusion
