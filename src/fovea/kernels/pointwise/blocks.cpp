#include "fovea/kernels/pointwise/blocks.h"

#include <algorithm>

#include "fovea/kernels/pointwise/tile_rows.h"

namespace fovea::kernels {
namespace {

template <typename Visit>
void for_tiles(const ConvSteps& steps, const MapBlock& block, const Panels& panels,
               const Visit& visit) {
  for (int64_t down = 0; down < parts_of(block.rows.size(), kTileRows); ++down) {
    float* data = panels.data + down * kTileRows * steps.panel;
    for (int64_t across = 0; across * steps.panel < block.channels.size(); ++across) {
      visit(Tile{block.rows.piece(down, kTileRows), block.channels.piece(across, steps.panel),
                 data + across * panels.panel_stride, steps.panel});
    }
  }
}

}  // namespace

const ConvSteps& steps_for_depth(Arithmetic arithmetic, int64_t depth) {
  return conv_steps(depth < kShallowestRounded ? Arithmetic::float32 : arithmetic);
}

void make_block(const ConvSteps& steps, const TileSource& source, const MapBlock& block, bool first,
                const Panels& panels) {
  if (!source.make) {
    copy_into_panels(source.data + block.rows.begin * block.width + block.channels.begin,
                     block.width, block.rows.size(), block.channels.size(), panels);
    return;
  }
  for_tiles(steps, block, panels, [&](const Tile& tile) {
    if (tile.channels.size() < steps.panel) {
      std::fill_n(tile.data, tile.rows.size() * steps.panel, 0.F);
    }
    source.make(tile, first);
  });
}

void finish_block(const ConvSteps& steps, const Panels& sums, const MapBlock& block,
                  const TileSink& sink, const Window& pixels, const ImageTarget& target) {
  if (sink.take) {
    for_tiles(steps, block, sums, sink.take);
  }
  if (target.data != nullptr) {
    steps.unpack_pixels(sums, pixels, block.rows, block.channels, target);
  }
}

void add_channel_sums(const ConvSteps& steps, const Panels& panels, const MapBlock& block,
                      float* sums) {
  for_tiles(steps, block, panels, [&](const Tile& tile) { add_tile_sums(tile, sums); });
}

void fetch_ahead(Lookahead& lookahead, const TouchedMaps& maps, const MapBlock& block) {
  for (const float* map : maps) {
    if (map == nullptr || block.rows.size() <= 0) {
      continue;
    }
    const float* first = map + block.rows.begin * block.width + block.channels.begin;
    if (block.channels.size() == block.width) {
      lookahead.add(first, block.rows.size() * block.width);
    } else {
      lookahead.add(first, block.channels.size(), block.rows.size(), block.width);
    }
  }
}

void fetch_ahead(Lookahead& lookahead, const TileSource& source, const MapBlock& block) {
  fetch_ahead(lookahead, source.make ? source.touches : TouchedMaps{source.data}, block);
}

void fetch_ahead(Lookahead& lookahead, const ConvSteps& steps, const Panels& panels, Range rows,
                 Range columns) {
  const float* first = panels.from(steps.panel, rows.begin, columns.begin).data;
  lookahead.add(first, panels.from(steps.panel, rows.end, columns.begin).data - first,
                parts_of(columns.size(), steps.panel), panels.panel_stride);
}

}  // namespace fovea::kernels
