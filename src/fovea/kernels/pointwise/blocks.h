// What both passes of a pointwise layer do with a block of a map.
#pragma once

#include <cstdint>

#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/panel_layout.h"
#include "fovea/kernels/pointwise/pointwise.h"

namespace fovea::kernels {

/// Weights of more floats than this do not stay in a core's own caches beside the maps.
constexpr int64_t kMostResidentFloats = 96 << 10;

/// Part of a map with `width` channels. It starts where a tile does.
struct MapBlock {
  int64_t width = 0;
  Range rows;
  Range channels;
};

/// The steps for a product that sums `depth` terms. A short one gains nothing from 16 bits.
const ConvSteps& steps_for_depth(Arithmetic arithmetic, int64_t depth);

/// Fills whole panels, with zeros past the block's channels.
void make_block(const ConvSteps& steps, const TileSource& source, const MapBlock& block, bool first,
                const Panels& panels);

/// Hands a block of sums to the sink, and then writes it to the target, if that has data.
void finish_block(const ConvSteps& steps, const Panels& sums, const MapBlock& block,
                  const TileSink& sink, const Window& pixels, const ImageTarget& target);

/// Adds each channel's sum over the block to `sums[channel]`.
void add_channel_sums(const ConvSteps& steps, const Panels& panels, const MapBlock& block,
                      float* sums);

void fetch_ahead(Lookahead& lookahead, const TouchedMaps& maps, const MapBlock& block);
void fetch_ahead(Lookahead& lookahead, const TileSource& source, const MapBlock& block);
/// Of a matrix in panels, in the form `floats` or `rounded_columns`.
void fetch_ahead(Lookahead& lookahead, const ConvSteps& steps, const Panels& panels, Range rows,
                 Range columns);

}  // namespace fovea::kernels
