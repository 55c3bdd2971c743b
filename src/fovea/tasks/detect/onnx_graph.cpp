#include "fovea/tasks/detect/onnx_graph.h"

#include <fmt/ranges.h>

#include "fovea/tasks/detect/model/ensemble.h"
#include "fovea/tasks/detect/model/model_spec.h"
#include "fovea/tasks/detect/model/targets.h"
#include "fovea/tasks/detect/model/thresholds.h"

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

GraphView graph_view(const Value& image, const Preprocessing& steps) {
  onnx::Graph& graph = *image.graph;
  const Value side = number(graph, steps.image_size);
  const Value extent = onnx::stack({length(image, 3), length(image, 2)}, 0);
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

GraphView graph_network_input(const OnnxRequest& request, const Preprocessing& steps) {
  onnx::Graph& graph = request.graph;
  const Value image = image_input(graph);
  const std::optional<double> full_scale = request.trained_on().full_scale;
  std::vector<double> usual =
      full_scale && full_scale != 255 ? steps.format.range : std::vector<double>();
  const auto [black, white] =
      request.range_input(usual.empty() && full_scale > 0 ? std::vector{*full_scale} : usual);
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
  Value images;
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
  return {sorted[0], take(places, 0, 0), take(places, 0, 1), take(places, 0, 2),
          take(places, 0, 3)};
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

Value graph_cross(const Value& a, const Value& b) {
  return (take(a, -1, 0) * take(b, -1, 1)) - (take(a, -1, 1) * take(b, -1, 0));
}

/// Convex outlines [n, 4, 2], with each edge's way to the next corner and twice their signed areas.
struct GraphOutlines {
  explicit GraphOutlines(Value points)
      : corners(std::move(points)),
        edges(take(corners, 1, integers(*corners.graph, {1, 2, 3, 0})) - corners),
        areas(reduce("Sum", graph_cross(corners, edges), {1}, false)) {}

  /// By Green's theorem: twice the area that the parts of these edges within `other` sweep.
  Value swept_within(const GraphOutlines& other) const {
    const Value borders =
        unsqueeze(other.edges, {1}) * unsqueeze(onnx::apply("Sign", {other.areas}), {1, 2, 3});
    const Value depth =
        graph_cross(borders, unsqueeze(corners, {2}) - unsqueeze(other.corners, {1}));
    const Value slope = graph_cross(borders, unsqueeze(edges, {2}));
    const Value crossing = (0 - depth) / where(equal(slope, 0), 1e-30, slope);
    const Value enters = maximum(reduce("Max", where(slope >= 0, crossing, 0), {2}, false), 0);
    const Value leaves = minimum(reduce("Min", where(slope < 0, crossing, 1), {2}, false), 1);
    return reduce("Sum", maximum(leaves - enters, 0) * graph_cross(corners, edges), {1}, false) *
           onnx::apply("Sign", {areas});
  }

  Value corners;
  Value edges;
  Value areas;
};

/// Which boxes suppress_overlaps() keeps, among those of one `group`.
Value graph_unsuppressed(const Value& corners, const Value& groups, double max_iou) {
  const Value count = length(corners, 0);
  const Value numbers = counting(count);
  const auto suppress = [&](const Value& turn, const Values& kept) {
    // Around the best box, as the sweeps would cancel badly far from the origin.
    const Value near = corners - take(take(corners, 0, turn), 0, 0);
    const GraphOutlines all(near);
    const GraphOutlines best(slice(near, 0, turn, turn + 1));
    const Value shared = all.swept_within(best) + best.swept_within(all);
    const Value joint = onnx::apply("Abs", {all.areas}) + onnx::apply("Abs", {best.areas}) - shared;
    const Value is_rival =
        take(kept[0], 0, turn) & (numbers > turn) & equal(groups, take(groups, 0, turn));
    return Values{kept[0] & ~(is_rival & (shared > joint * max_iou))};
  };
  return corners.graph->loop(cast(count, at::kLong), {numbers >= 0}, suppress).front();
}

}  // namespace

void build_graph(const OnnxRequest& request) {
  constexpr std::int64_t kCoarsestStride = 32;
  onnx::Graph& graph = request.graph;
  const std::vector<ModelFile>& models = request.job.models;
  const ModelSpec spec = to_model_spec(models.front().info, models.front().path);
  const Ensemble ensemble = load_ensemble(models, at::kCPU);
  const GraphView view = graph_network_input(request, spec.preprocessing);

  Values features;
  Values heats;
  for (const std::shared_ptr<Network>& network : ensemble) {
    const Values both =
        onnx::record({maps_of(view.pixels, 3, 2, kCoarsestStride)}, [&](const onnx::Tensors& in) {
          const at::Tensor own = network->features(in[0]);
          return onnx::Tensors{own, network->heat(own)};
        });
    features.push_back(both[0]);
    heats.push_back(both[1]);
  }
  const Value heat = mean_of(heats);
  const Thresholds thresholds = stored_thresholds(models);
  const GraphPeaks peaks = graph_peaks(heat, thresholds);
  const Value cells =
      (((peaks.images * length(heat, 2)) + peaks.rows) * length(heat, 3)) + peaks.columns;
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
  const Value kept = graph_unsuppressed(
      corners, (peaks.images * std::ssize(spec.classes)) + peaks.labels, spec.nms_iou);
  const auto put = [&](const std::string& name, const Value& values, const onnx::Shape& shape) {
    graph.output(name, graph.node("Compress", {values, kept}, {{"axis", 0}}), shape);
  };
  put("boxes", cast(flatten((corners - view.offset) / view.zoom, 1, 2), at::kFloat), {"boxes", 8});
  put("scores", peaks.scores, {"boxes"});
  put("labels", peaks.labels, {"boxes"});
  put("images", peaks.images, {"boxes"});

  const Preprocessing& steps = spec.preprocessing;
  graph.metadata["thresholds"] = thresholds;
  if (steps.tiling.size > 0) {
    graph.leave_to_caller(
        fmt::format("cut a scene into tiles of {} pixels that overlap by {}, at the scales {}, and "
                    "merge their boxes",
                    steps.tiling.size, steps.tiling.overlap, fmt::join(steps.tiling.scales, ", ")));
  } else if (steps.trained_side > 0) {
    graph.leave_to_caller(
        fmt::format("cut a scene of over {} pixels a side into tiles of {}, and merge their boxes",
                    kLargeSceneFactor * steps.trained_side, steps.trained_side));
  }
}

}  // namespace fovea::detect
