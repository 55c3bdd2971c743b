// What data/transform and infer do to pixels in loops, as nodes of a graph.
// Images are [batch, channels, height, width], and volumes have a depth before the height.
#pragma once

#include "fovea/data/transform/intensity.h"
#include "fovea/infer/tiling.h"
#include "fovea/onnx/values.h"

namespace fovea::onnx {

/// The input `image`.
Value image_input(Graph& graph, bool is_volume = false);
/// For Graph::output(). `prefix` starts the names of the sides, where they are not the input's.
Shape map_shape(const Shape::value_type& channels, bool is_volume = false,
                const std::string& prefix = "");

/// Of grey or RGB, with or without alpha. More channels fail when the graph runs.
Value as_colour(const Value& image);
/// with_channels(), where that gives 1 or 3. Any other number must be the image's own.
Value with_channels(const Value& image, std::int64_t channels, bool is_whole_numbers);
/// Rounded if `condition` holds, as a result in 8 bits is.
inline Value rounded_if(const Value& condition, const Value& x) {
  return where(condition, rounded_down(x + 0.5), x);
}

/// The mean and the standard deviation over `axes`, which stay. They are summed in float64.
std::pair<Value, Value> moments(const Value& x, const Integers& axes);

/// What lies past the ends of an axis. With `nothing`, the other weights make up for it.
enum class Beyond : std::uint8_t { nothing, zeros, edge, mirror };

struct Filter {
  /// Of a distance, which is less than `reach`.
  std::function<Value(const Value&)> weight;
  double reach = 1;
  Beyond beyond = Beyond::nothing;
};
Filter linear_filter(Beyond beyond);

/// Where the centres of `to` pixels lie among `from` that span the same length.
Value pixel_centres(const Value& from, const Value& to);
/// The values at `centres` along an axis, through a filter that is stretched by `width`.
Value resampled(const Value& x, std::int64_t rank, std::int64_t axis, const Value& centres,
                const Filter& filter, const Operand& width = 1);
/// resize_antialiased() or resize_bilinear(), without rounding.
Value resized(const Value& image, const Value& height, const Value& width, bool antialiases);

/// With zeros after each of the last `axes`, up to a multiple of `unit`.
Value padded_to_multiple(const Value& x, std::int64_t axes, std::int64_t unit);
/// Cuts the last `axes` to those of `like`.
Value cropped_like(const Value& x, const Value& like, std::int64_t axes);

/// infer::tiled(), as loops.
Value tiled(const Value& x, std::int64_t rank, const infer::Tiling& tiling,
            const std::function<Value(const Value&)>& model);

}  // namespace fovea::onnx
