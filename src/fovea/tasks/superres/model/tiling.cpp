#include "fovea/tasks/superres/model/tiling.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <limits>

#include "fovea/tasks/superres/data/picture.h"

namespace fovea::superres {
namespace {

using TileRun = std::function<at::Tensor(const at::Tensor&)>;

constexpr std::int64_t kChopArea = 160'000;

Span span_around(std::int64_t keep_begin, std::int64_t keep_end, std::int64_t overlap,
                 std::int64_t length) {
  return {.begin = std::max<std::int64_t>(keep_begin - overlap, 0),
          .end = std::min(keep_end + overlap, length),
          .keep_begin = keep_begin,
          .keep_end = keep_end};
}

std::vector<Span> grid_spans(std::int64_t length, std::int64_t tile_size, std::int64_t overlap) {
  // An axis that is no longer than a tile with its overlap gains nothing from a cut.
  const std::int64_t count = length - 2 * overlap <= tile_size ? 1 : (length - 1) / tile_size + 1;
  std::vector<Span> spans;
  spans.reserve(count);
  for (std::int64_t index = 0; index < count; ++index) {
    spans.push_back(
        span_around(length * index / count, length * (index + 1) / count, overlap, length));
  }
  return spans;
}

std::vector<Span> chop_spans(std::int64_t length, std::int64_t overlap) {
  const std::int64_t half = length / 2;
  // An odd length leaves the second part one pixel more to keep, and one less of overlap.
  const std::int64_t side = std::max(half + overlap, length - half);
  if (side >= length) {
    return {span_around(0, length, 0, length)};
  }
  return {{.begin = 0, .end = side, .keep_begin = 0, .keep_end = half},
          {.begin = length - side, .end = length, .keep_begin = half, .keep_end = length}};
}

std::vector<Tile> tiles_of_spans(const std::vector<Span>& rows, const std::vector<Span>& columns) {
  std::vector<Tile> tiles;
  tiles.reserve(rows.size() * columns.size());
  for (const Span& row : rows) {
    for (const Span& column : columns) {
      tiles.push_back({.rows = row, .columns = column});
    }
  }
  return tiles;
}

at::Tensor assemble_tiles(const std::vector<Tile>& tiles, const TileRun& run, const at::Tensor& low,
                          int scale) {
  if (tiles.size() == 1) {
    return run(low);
  }
  at::Tensor whole;
  for (const Tile& tile : tiles) {
    const at::Tensor part = run(tile.source(low));
    if (!whole.defined()) {
      whole =
          part.new_empty({part.size(0), part.size(1), scale * low.size(1), scale * low.size(2)});
    }
    tile.place(whole, scale).copy_(tile.kept(part, scale));
  }
  return whole;
}

at::Tensor run_chopped(const Enlarger& enlarger, const at::Tensor& low) {
  const auto area_of = [](const at::Tensor& image) { return image.size(1) * image.size(2); };
  const auto run_corner = [&](const at::Tensor& corner) {
    // With a wide overlap, corners stop shrinking before they are small.
    const bool again = area_of(corner) >= kChopArea && 4 * area_of(corner) <= 3 * area_of(low);
    return again ? run_chopped(enlarger, corner) : enlarger.run(corner);
  };
  return assemble_tiles(tiles_of_spans(chop_spans(low.size(1), enlarger.overlap),
                                       chop_spans(low.size(2), enlarger.overlap)),
                        run_corner, low, enlarger.scale);
}

}  // namespace

at::Tensor Tile::source(const at::Tensor& low) const {
  return low.slice(-2, rows.begin, rows.end).slice(-1, columns.begin, columns.end);
}

at::Tensor Tile::kept(const at::Tensor& enlarged, int scale) const {
  const auto cut = [&](const at::Tensor& image, std::int64_t axis, const Span& span) {
    return image.narrow(axis, scale * (span.keep_begin - span.begin),
                        scale * (span.keep_end - span.keep_begin));
  };
  return cut(cut(enlarged, -2, rows), -1, columns);
}

at::Tensor Tile::place(const at::Tensor& whole, int scale) const {
  return whole.slice(-2, scale * rows.keep_begin, scale * rows.keep_end)
      .slice(-1, scale * columns.keep_begin, scale * columns.keep_end);
}

std::vector<Tile> plan_tiles(const Enlarger& enlarger, std::int64_t height, std::int64_t width) {
  return tiles_of_spans(grid_spans(height, enlarger.tile_size, enlarger.overlap),
                        grid_spans(width, enlarger.tile_size, enlarger.overlap));
}

at::Tensor enlarge_whole(const Enlarger& enlarger, const at::Tensor& low) {
  return assemble_tiles(plan_tiles(enlarger, low.size(1), low.size(2)), enlarger.run, low,
                        enlarger.scale);
}

Enlarger with_self_ensemble(Enlarger enlarger) {
  enlarger.run = [run = enlarger.run](const at::Tensor& low) {
    at::Tensor sum = run(low);
    for (int view = 1; view < kViewCount; ++view) {
      sum = sum + from_view(run(to_view(low, view)), view);
    }
    return sum / kViewCount;
  };
  return enlarger;
}

Enlarger with_chop(Enlarger enlarger) {
  enlarger.run = [inner = enlarger](const at::Tensor& low) { return run_chopped(inner, low); };
  enlarger.tile_size = std::numeric_limits<std::int64_t>::max();
  return enlarger;
}

Enlarger mean_of(const std::vector<Enlarger>& enlargers) {
  Enlarger mean = enlargers.front();
  if (enlargers.size() == 1) {
    return mean;
  }
  mean.overlap = std::ranges::max(enlargers, {}, &Enlarger::overlap).overlap;
  mean.tile_size = std::ranges::min(enlargers, {}, &Enlarger::tile_size).tile_size;
  mean.run = [enlargers](const at::Tensor& low) {
    at::Tensor sum = enlargers.front().run(low).clone();
    for (std::size_t index = 1; index < enlargers.size(); ++index) {
      at::Tensor next = enlargers[index].run(low).clone();
      if (next.size(0) > sum.size(0)) {
        std::swap(sum, next);
      }
      sum.narrow(0, 0, next.size(0)).add_(next);
    }
    return sum / static_cast<double>(enlargers.size());
  };
  return mean;
}

}  // namespace fovea::superres
