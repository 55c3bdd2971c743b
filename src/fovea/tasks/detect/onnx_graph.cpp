#include "fovea/tasks/detect/onnx_graph.h"

#include <fmt/ranges.h>

#include "fovea/tasks/detect/model/ensemble.h"
#include "fovea/tasks/detect/model/merging.h"
#include "fovea/tasks/detect/model/model_spec.h"
#include "fovea/tasks/detect/model/targets.h"
#include "fovea/tasks/detect/model/thresholds.h"
#include "fovea/tasks/detect/onnx_boxes.h"

namespace fovea::detect {
namespace {

using onnx::Value;
using onnx::Values;

/// An image as the network reads it. A point p of it lies at p * zoom + offset, in x and y.
struct GraphView {
  Value pixels;
  Value zoom;
  Value offset;
};

Value graph_extent(const Value& image) {
  return onnx::stack({length(image, 3), length(image, 2)}, 0);
}

GraphView graph_view(const Value& image, const Preprocessing& steps) {
  onnx::Graph& graph = *image.graph;
  const Value side = number(graph, steps.image_size);
  const Value extent = graph_extent(image);
  if (steps.resize == "stretch") {
    return {resized(image, side, side, false), side / extent, number(graph, 0)};
  }
  const Extent own = usual_input(steps);
  const Value usual = graph.constant(at::tensor({own.width, own.height}, at::kDouble));
  const Value longer = reduce("Max", extent, {0}, false);
  const Value input =
      where(reduce("Max", (extent * side) - (usual * longer), {0}) <= 0, usual, side);
  GraphView view{image, rounded_down(side / 2) / rounded_up(longer / 2)};
  view.offset = rounded_down(input / 2) - (view.zoom * extent / 2);
  for (const int coordinate : {0, 1}) {
    const Value centres =
        (counting(take(input, 0, coordinate)) - take(view.offset, 0, coordinate)) / view.zoom;
    view.pixels =
        resampled(view.pixels, 4, 3 - coordinate, centres, linear_filter(onnx::Beyond::zeros));
  }
  return view;
}

std::pair<Value, Value> graph_range(const OnnxRequest& request, const Preprocessing& steps) {
  const std::optional<double> full_scale = request.trained_on().full_scale;
  std::vector<double> usual =
      full_scale && full_scale != 255 ? steps.format.range : std::vector<double>();
  return request.range_input(usual.empty() && full_scale > 0 ? std::vector{*full_scale} : usual);
}

GraphView graph_network_input(const Value& image, const std::pair<Value, Value>& range,
                              const Preprocessing& steps) {
  onnx::Graph& graph = *image.graph;
  const auto& [black, white] = range;
  const std::vector<int>& bands = steps.format.bands;
  const Value colour = as_colour(
      bands.empty() ? image : take(image, 1, integers(graph, {bands.begin(), bands.end()}) - 1));
  GraphView view = graph_view(clamp((colour - black) * (255 / (white - black)), 0, 255), steps);
  const Value unit = rounded_if(equal(white - black, 255), view.pixels) / 255;
  const nn::BackboneFacts imagenet;
  const auto by_channel = [&](const auto& values) {
    return graph.constant(
        at::tensor(std::vector<double>(values.begin(), values.end()), at::kFloat).view({3, 1, 1}));
  };
  view.pixels = steps.normalize == "imagenet"
                    ? (unit - by_channel(imagenet.mean)) / by_channel(imagenet.standard_deviation)
                    : take(unit, 1, integers(graph, {2, 1, 0})) - 0.5;
  return view;
}

/// Of the heat maps' peaks, by falling score. All but the scores are int64.
struct GraphPeaks {
  Value scores;
  Value labels;
  Value rows;
  Value columns;
};

GraphPeaks graph_peaks(const Value& heat, const Thresholds& thresholds) {
  onnx::Graph& graph = *heat.graph;
  const Value scores = onnx::apply("Sigmoid", {heat});
  const Value highest =
      onnx::apply("MaxPool", {heat},
                  {{"kernel_shape", onnx::Integers{3, 3}}, {"pads", onnx::Integers{1, 1, 1, 1}}});
  const Value lowest = graph.constant(
      at::tensor(thresholds, at::kFloat).clamp_min(kScoringThreshold).view({-1, 1, 1}));
  const Value found = graph.node("NonZero", {(heat >= highest) & (scores > lowest)}, {}, at::kLong);
  const Value own = graph.node("GatherND", {scores, permute(found, {1, 0})});
  const Values sorted =
      graph.node_of_several("TopK", {own, lengths(own)}, {}, {at::kFloat, at::kLong});
  const Value places = take(found, 1, sorted[1]);
  return {sorted[0], take(places, 0, 1), take(places, 0, 2), take(places, 0, 3)};
}

/// decode_box() for all, from the heads wh, reg and cls_theta: float64 [n, 4, 2].
Value graph_corners(const GraphPeaks& peaks, const Values& heads, bool is_upright) {
  onnx::Graph& graph = *peaks.scores.graph;
  const Value values = cast(heads[0], at::kDouble);
  const Value halves = graph.constant(
      at::tensor({0.0, -0.5, 0.5, 0.0, 0.0, 0.5, -0.5, 0.0}, at::kDouble).view({4, 2}));
  // To the top, the right, the bottom and the left.
  Value sides = unsqueeze(slice(values, 1, 8, 10), {1}) * halves;
  if (!is_upright) {
    const Value is_rotated =
        unsqueeze(onnx::apply("Sigmoid", {heads[2]}) > kRotatedConfidence, {2});
    sides = where(is_rotated, reshape(slice(values, 1, 0, 8), {length(values, 0), 4, 2}), sides);
  }
  const Value centres = cast(onnx::stack({peaks.columns, peaks.rows}, 1), at::kDouble) + heads[1];
  return (unsqueeze(centres, {1}) + sides + take(sides, 1, integers(graph, {1, 2, 3, 0}))) *
         kStride;
}

/// Pass::decode() for one input, in its pixels.
GraphBoxes graph_decoded(const Ensemble& ensemble, const Value& input, const Thresholds& thresholds,
                         double nms_iou) {
  constexpr std::int64_t kCoarsestStride = 32;
  Values features;
  Values heats;
  for (const std::shared_ptr<Network>& network : ensemble) {
    const Values both =
        onnx::record({maps_of(input, 3, 2, kCoarsestStride)}, [&](const onnx::Tensors& in) {
          const at::Tensor own = network->features(in[0]);
          return onnx::Tensors{own, network->heat(own)};
        });
    features.push_back(both[0]);
    heats.push_back(both[1]);
  }
  const Value heat = mean_of(heats);
  const GraphPeaks peaks = graph_peaks(heat, thresholds);
  const Value cells = (peaks.rows * length(heat, 3)) + peaks.columns;
  std::array<Values, 3> heads;
  for (std::size_t member = 0; member < ensemble.size(); ++member) {
    Network& network = *ensemble[member];
    const Values own = onnx::record(
        {maps_of(features[member], network.backbone().stages().front().width), {cells, {11}, {13}}},
        [&](const onnx::Tensors& in) {
          const Fields found = network.boxes_at(in[0], in[1]);
          return onnx::Tensors{found["wh"], found["reg"], found["cls_theta"]};
        });
    for (std::size_t head = 0; head < heads.size(); ++head) {
      heads[head].push_back(own[head]);
    }
  }
  const Value corners =
      graph_corners(peaks, {mean_of(heads[0]), mean_of(heads[1]), mean_of(heads[2])},
                    std::ranges::all_of(ensemble, &Network::is_upright));
  return GraphBoxes(corners, peaks.scores, peaks.labels, peaks.scores < 0)
      .without_overlaps(nms_iou);
}

/// The tiles of scenes at their own scale. One that is taken whole is its only tile.
class GraphTiles {
 public:
  GraphTiles(const Value& scenes, const Preprocessing& steps) {
    const Tiling tiling = tiling_for(steps, {INT32_MAX, INT32_MAX});
    const Value extent = graph_extent(scenes);
    const double largest_whole = steps.tiling.size > 0 ? 0 : kLargeSceneFactor * tiling.size;
    size_ = where(reduce("Max", extent, {0}) > largest_whole, tiling.size, extent);
    last_ = maximum(extent - size_, 0);
    step_ = tiling.size - tiling.overlap;
    counts_ = rounded_up(last_ / step_) + 1;
  }

  Value count() const { return cast(take(counts_, 0, 0) * take(counts_, 0, 1), at::kLong); }

  Value origin(const Value& number) const {
    const Value place = cast(number, at::kDouble);
    const Value row = rounded_down(place / take(counts_, 0, 0));
    return minimum(onnx::stack({place - (row * take(counts_, 0, 0)), row}, 0) * step_, last_);
  }

  /// With zeros past the scene's end.
  Value pixels(Value scene, const Value& origin) const {
    for (const int coordinate : {0, 1}) {
      const Value begin = take(origin, 0, coordinate);
      const Value side = take(size_, 0, coordinate);
      scene = slice(scene, 3 - coordinate, begin, begin + side);
      scene = pad(scene, 3 - coordinate, 0, side - length(scene, 3 - coordinate));
    }
    return scene;
  }

  /// reaches_inner_edge()
  Value cuts(const Value& corners, const Value& origin, const Value& margin) const {
    const Value at_start = (origin > 0) & (reduce("Min", corners, {1}, false) < margin);
    const Value at_end = (origin < last_) & (reduce("Max", corners, {1}, false) > size_ - margin);
    return reduce("Sum", cast(at_start, at::kDouble) + at_end, {1}, false) > 0;
  }

 private:
  /// In x and y.
  Value size_;
  Value last_;
  Value counts_;
  double step_ = 0;
};

/// The rows that `give` has for each turn, one after another.
Value graph_gathered(const Value& turns, std::int64_t columns,
                     const std::function<Value(const Value&)>& give) {
  const Value none = turns.graph->constant(at::zeros({0, columns}, at::kDouble));
  const auto gather = [&](const Value& turn, const Values& so_far) {
    return Values{onnx::concatenate({so_far[0], give(turn)}, 0)};
  };
  return turns.graph->loop(turns, {none}, gather).front();
}

}  // namespace

void build_graph(const OnnxRequest& request) {
  onnx::Graph& graph = request.graph;
  const std::vector<ModelFile>& models = request.job.models;
  const ModelSpec spec = to_model_spec(models.front().info, models.front().path);
  const Preprocessing& steps = spec.preprocessing;
  const Ensemble ensemble = load_ensemble(models, at::kCPU);
  const Thresholds thresholds = stored_thresholds(models);
  const Value scenes = image_input(graph);
  const std::pair<Value, Value> range = graph_range(request, steps);
  const GraphTiles tiles(scenes, steps);

  const auto rows_of_scene = [&](const Value& index) {
    const Value scene = slice(scenes, 0, index, index + 1);
    const auto rows_of_tile = [&](const Value& number) {
      const Value origin = tiles.origin(number);
      const GraphView view = graph_network_input(tiles.pixels(scene, origin), range, steps);
      const GraphBoxes found = graph_decoded(ensemble, view.pixels, thresholds, spec.nms_iou);
      const Value corners = (found.corners() - view.offset) / view.zoom;
      return GraphBoxes(corners + origin, found.scores(), found.labels(),
                        tiles.cuts(corners, origin, kEdgeMargin / view.zoom))
          .rows();
    };
    const Value rows = GraphBoxes(graph_gathered(tiles.count(), GraphBoxes::kColumns, rows_of_tile))
                           .without_fragments()
                           .without_overlaps(spec.nms_iou)
                           .rows();
    return onnx::concatenate({rows, expand(cast(index, at::kDouble), {length(rows, 0), 1})}, 1);
  };
  const Value rows =
      graph_gathered(cast(length(scenes, 0), at::kLong), GraphBoxes::kColumns + 1, rows_of_scene);
  const GraphBoxes boxes(rows);
  graph.output("boxes", cast(flatten(boxes.corners(), 1, 2), at::kFloat), {"boxes", 8});
  graph.output("scores", cast(boxes.scores(), at::kFloat), {"boxes"});
  graph.output("labels", cast(boxes.labels(), at::kLong), {"boxes"});
  graph.output("images", cast(take(rows, 1, GraphBoxes::kColumns), at::kLong), {"boxes"});
  graph.metadata["thresholds"] = thresholds;
  if (steps.tiling.size > 0 && steps.tiling.scales != Tiling().scales) {
    graph.leave_to_caller(fmt::format("give a scene at the scales {}, and merge their boxes",
                                      fmt::join(steps.tiling.scales, ", ")));
  }
}

}  // namespace fovea::detect
