#include "fovea/onnx/images.h"

#include "fovea/io/image/pixel_values.h"

namespace fovea::onnx {
namespace {

Value index_within(const Value& index, const Value& count, Beyond beyond) {
  if (beyond != Beyond::mirror) {
    return clamp(index, 0, count - 1);
  }
  const Value folded = index - (rounded_down(index / (2 * count)) * 2 * count);
  return minimum(folded, (2 * count) - 1 - folded);
}

}  // namespace

Value image_input(Graph& graph, bool is_volume) {
  return graph.input("image", at::kFloat, map_shape("channels", is_volume));
}

Shape map_shape(const Shape::value_type& channels, bool is_volume, const std::string& prefix) {
  Shape shape = {"batch", channels, prefix + "height", prefix + "width"};
  if (is_volume) {
    shape.insert(shape.begin() + 2, prefix + "depth");
  }
  return shape;
}

Value as_colour(const Value& image) {
  const at::Tensor by_channels =
      at::tensor({0, 0, 0, 0, 0, 0, 0, 1, 2, 0, 1, 2}, at::kLong).view({4, 3});
  return take(image, 1, take(image.graph->constant(by_channels), 0, length(image, 1) - 1));
}

Value with_channels(const Value& image, std::int64_t channels, bool is_whole_numbers) {
  if (channels != 1) {
    // The network itself refuses another number.
    return channels == 3 ? as_colour(image) : image;
  }
  const Value colour = as_colour(image);
  const Value green = slice(colour, 1, 1, 2);
  const Value tint = (kRedInGrey * (slice(colour, 1, 0, 1) - green)) +
                     (kBlueInGrey * (slice(colour, 1, 2, 3) - green));
  return green + (is_whole_numbers ? rounded_down(tint + 0.5) : tint);
}

std::pair<Value, Value> moments(const Value& x, const Integers& axes) {
  const Value wide = cast(x, at::kDouble);
  const Value mean = reduce("Mean", wide, axes);
  const Value centred = wide - mean;
  return {cast(mean, x.type),
          cast(apply("Sqrt", {reduce("Mean", centred * centred, axes)}), x.type)};
}

Filter linear_filter(Beyond beyond) {
  return {[](const Value& distance) { return 1 - distance; }, 1, beyond};
}

Value pixel_centres(const Value& from, const Value& to) {
  return ((counting(to) + 0.5) * from / to) - 0.5;
}

Value resampled(const Value& x, std::int64_t rank, std::int64_t axis, const Value& centres,
                const Filter& filter, const Operand& width) {
  Graph& graph = *x.graph;
  const Value count = length(x, axis);
  const Value reach = number(graph, filter.reach) * width;
  const Value centre = unsqueeze(centres, {1});
  const Value sources = rounded_down(centre - reach) + 1 + counting(rounded_up(2 * reach));
  const Value distances = apply("Abs", {sources - centre}) / width;
  Value weights = where(distances < filter.reach, filter.weight(distances), 0);
  const Value indices = index_within(sources, count, filter.beyond);
  if (filter.beyond == Beyond::nothing || filter.beyond == Beyond::zeros) {
    weights = where(equal(indices, sources), weights, 0);
  }
  if (filter.beyond != Beyond::zeros) {
    weights = weights / reduce("Sum", weights, {1});
  }
  const Value zeros = expand(cast(number(graph, 0), x.type), {length(centres, 0), count});
  const Value matrix =
      graph.node("ScatterElements", {zeros, cast(indices, at::kLong), cast(weights, x.type)},
                 {{"axis", 1}, {"reduction", "add"}});
  return move_axis(apply("MatMul", {move_axis(x, rank, axis, -1), permute(matrix, {1, 0})}), rank,
                   -1, axis);
}

Value resized(const Value& image, const Value& height, const Value& width, bool antialiases) {
  Value result = image;
  for (const auto& [axis, to] : {std::pair(3, width), {2, height}}) {
    const Value from = length(image, axis);
    result = resampled(result, 4, axis, pixel_centres(from, to), linear_filter(Beyond::nothing),
                       antialiases ? Operand(maximum(from / to, 1)) : 1);
  }
  return result;
}

Value padded_to_multiple(const Value& x, std::int64_t axes, std::int64_t unit) {
  Value padded = x;
  for (std::int64_t axis = -axes; axis < 0; ++axis) {
    padded = pad(padded, axis, 0, (rounded_up(length(x, axis) / unit) * unit) - length(x, axis));
  }
  return padded;
}

Value cropped_like(const Value& x, const Value& like, std::int64_t axes) {
  Value cropped = x;
  for (std::int64_t axis = -axes; axis < 0; ++axis) {
    cropped = slice(cropped, axis, 0, length(like, axis));
  }
  return cropped;
}

}  // namespace fovea::onnx
