#include <algorithm>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/io/hdf5/hdf5_storage.h"

namespace fovea {
namespace {

std::vector<double> written_chunk_shares(const HighFive::DataSet& dataset,
                                         const std::vector<std::int64_t>& chunk,
                                         std::optional<std::int64_t> axis, std::size_t rows) {
  const std::vector<std::size_t> shape = dataset.getDimensions();
  double chunks_in_row = 1;
  for (std::int64_t at = 0; at < std::ssize(shape); ++at) {
    const std::size_t across = (shape[at] + chunk[at] - 1) / chunk[at];
    chunks_in_row *= at == axis ? 1 : static_cast<double>(across);
  }
  struct Tally {
    std::optional<std::int64_t> axis;
    std::size_t chunk_rows;
    std::vector<double> counts;
  } tally{axis, axis ? static_cast<std::size_t>(chunk[*axis]) : 1, {}};
  tally.counts.resize((rows / tally.chunk_rows) + 1);
  const auto count = [](const hsize_t* corner, unsigned, haddr_t, hsize_t, void* data) -> int {
    Tally& seen = *static_cast<Tally*>(data);
    if (const std::size_t at = seen.axis ? corner[*seen.axis] / seen.chunk_rows : 0;
        at < seen.counts.size()) {
      ++seen.counts[at];
    }
    return H5_ITER_CONT;
  };
  if (H5Dchunk_iter(dataset.getId(), H5P_DEFAULT, count, &tally) < 0) {
    throw HighFive::DataSetException("its chunks cannot be listed");
  }
  std::vector<double> shares(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    shares[row] = tally.counts[row / tally.chunk_rows] / chunks_in_row;
  }
  return shares;
}

/// What a mapping selects, on one of its sides.
struct MappedRows {
  /// Negative for a selection without an end.
  hssize_t values = -1;
  std::vector<hsize_t> rows;
};

/// Closes `space`.
MappedRows mapped_rows(hid_t space, std::optional<std::int64_t> axis) {
  std::vector<hsize_t> first(H5S_MAX_RANK);
  std::vector<hsize_t> last(H5S_MAX_RANK);
  MappedRows mapped;
  if (H5Sget_select_bounds(space, first.data(), last.data()) >= 0 &&
      std::ranges::max(last) < static_cast<hsize_t>(kMostHdf5Values)) {
    mapped.values = H5Sget_select_npoints(space);
    const std::int64_t at = axis.value_or(0);
    for (hsize_t row = first[at], end = last[at]; axis && row <= end; ++row) {
      first[at] = last[at] = row;
      if (H5Sselect_intersect_block(space, first.data(), last.data()) > 0) {
        mapped.rows.push_back(row);
      }
    }
    mapped.rows.resize(axis ? mapped.rows.size() : 1);
  }
  H5Sclose(space);
  return mapped;
}

}  // namespace

std::vector<double> hdf5_written_shares(const HighFive::DataSet& dataset,
                                        std::optional<std::int64_t> axis, const std::string& place,
                                        int depth) {
  const std::vector<std::size_t> shape = dataset.getDimensions();
  const std::size_t rows = axis ? shape[*axis] : 1;
  if (rows > static_cast<std::size_t>(kMostHdf5Rows)) {
    throw InputError("{} has {} rows; the limit is {}", place, rows, kMostHdf5Rows);
  }
  const Hdf5Storage storage = hdf5_storage(dataset);
  if (!storage.chunk.empty()) {
    return written_chunk_shares(dataset, storage.chunk, axis, rows);
  }
  std::vector<double> shares(rows);
  if (!storage.is_virtual) {
    std::ranges::fill(shares, H5Dget_storage_size(dataset.getId()) > 0 ? 1 : 0);
    return shares;
  }
  const double row_values = static_cast<double>(dataset.getElementCount()) / rows;
  for_each_virtual_source(dataset, place, depth, [&](const VirtualSource& source) {
    const MappedRows to = mapped_rows(H5Pget_virtual_vspace(source.creation, source.index), axis);
    if (to.values < 0 || !source.dataset) {
      std::ranges::fill(shares, 1);
      return;
    }
    const auto inner_axis =
        source.dataset->getDimensions().size() == shape.size() ? axis : std::nullopt;
    const std::vector<double> inner =
        hdf5_written_shares(*source.dataset, inner_axis, source.place, depth + 1);
    MappedRows from =
        mapped_rows(H5Pget_virtual_srcspace(source.creation, source.index), inner_axis);
    if (from.rows.size() != to.rows.size()) {
      from.rows.resize(inner.size());
      std::iota(from.rows.begin(), from.rows.end(), 0);
    }
    // A source that is mapped otherwise than row for row counts as a whole.
    const double mean = std::reduce(inner.begin(), inner.end()) / std::max(inner.size(), 1UL);
    for (std::size_t at = 0; at < to.rows.size() && to.rows[at] < rows; ++at) {
      const double written = from.rows.size() != to.rows.size() ? mean
                             : from.rows[at] < inner.size()     ? inner[from.rows[at]]
                                                                : 0;
      shares[to.rows[at]] += written * to.values / to.rows.size() / row_values;
    }
  });
  return shares;
}

}  // namespace fovea
