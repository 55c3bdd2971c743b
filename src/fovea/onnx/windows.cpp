// The windows of infer/tiling.cpp. Their weights are a product over the axes, so each axis is one
// loop around those of the later axes.
#include "fovea/onnx/images.h"

namespace fovea::onnx {
namespace {

using WindowModel = std::function<Value(const Value&)>;

struct TiledAxis {
  std::int64_t rank = 0;
  std::int64_t axis = 0;
  double size = 0;
  double overlap = 0;
  double scale = 1;

  Value window_count(const Value& whole, const Operand& side) const {
    const Value step = maximum(side.as(*whole.graph, at::kDouble) - overlap, 1);
    return maximum(rounded_up((whole - side) / step), 0) + 1;
  }

  /// Their results end to end.
  Value run_windows(const Value& x, const Value& origins, const Operand& side,
                    const WindowModel& model) const {
    const auto run = [&](const Value& turn, const Values&) {
      const Value origin = take(origins, 0, turn);
      return Values{model(slice(x, axis, origin, origin + side))};
    };
    const Value stacked = x.graph->loop(cast(length(origins, 0), at::kLong), {}, run).front();
    return flatten(move_axis(stacked, rank + 1, 0, axis), axis, axis + 1);
  }

  Value cropped(const Value& x, const WindowModel& model) const {
    const Value whole = length(x, axis);
    const Value side = rounded_up((whole - overlap) / window_count(whole, size)) + overlap;
    const Value origins =
        minimum(counting(window_count(whole, side)) * (side - overlap), whole - side);
    const Value seams =
        rounded_down((slice(origins, 0, 0, -1) + side + slice(origins, 0, 1, INT32_MAX)) / 2);
    const Value places = counting(whole * scale);
    const Value begins = pad(seams, 0, 1, 0) * scale;
    const Value owners =
        reduce("Sum", cast(unsqueeze(places, {1}) >= begins, at::kDouble), {1}, false) - 1;
    return take(run_windows(x, origins, side, model), axis,
                (((owners * side) - take(origins, 0, owners)) * scale) + places);
  }

  Value blended(const Value& x, const WindowModel& model) const {
    const Value whole = length(x, axis);
    const Value lacking = maximum(size - whole, 0);
    const Value margin = rounded_down(lacking / 2);
    const Value count = window_count(whole, size);
    const Value origins =
        rounded((whole + lacking - size) / maximum(count - 1, 1) * counting(count));
    const Value joined = run_windows(pad(x, axis, margin, lacking - margin), origins, size, model);

    const at::Tensor bell = infer::window_weights(std::llround(size * scale));
    const Value within = counting(number(*x.graph, size * scale));
    const Value places = reshape((unsqueeze(origins - margin, {1}) * scale) + within, {-1, 1});
    const Value weights = reshape(expand(x.graph->constant(bell), {count, 1}), {-1, 1});
    const Value matrix =
        where(equal(places, counting(whole * scale)), cast(weights, at::kFloat), 0);
    const Value shares = matrix / reduce("Sum", matrix, {0});
    return move_axis(apply("MatMul", {move_axis(joined, rank, axis, -1), shares}), rank, -1, axis);
  }
};

Value tiled_from(std::int64_t first, const Value& x, std::int64_t rank, const infer::Tiling& tiling,
                 const WindowModel& model) {
  const std::int64_t axes = std::ssize(tiling.size);
  if (first == axes) {
    return model(x);
  }
  const TiledAxis along{rank, rank - axes + first, static_cast<double>(tiling.size[first]),
                        static_cast<double>(tiling.overlap[first]),
                        static_cast<double>(tiling.scale)};
  const auto rest = [&](const Value& window) {
    return tiled_from(first + 1, window, rank, tiling, model);
  };
  return tiling.seam == infer::Seam::crop ? along.cropped(x, rest) : along.blended(x, rest);
}

}  // namespace

Value tiled(const Value& x, std::int64_t rank, const infer::Tiling& tiling,
            const WindowModel& model) {
  return tiled_from(0, x, rank, tiling, model);
}

}  // namespace fovea::onnx
