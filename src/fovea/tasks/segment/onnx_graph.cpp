#include "fovea/tasks/segment/onnx_graph.h"

#include "fovea/base/error.h"
#include "fovea/tasks/segment/model/segmenter.h"

namespace fovea::segment {
namespace {

using onnx::Value;
using onnx::Values;

// Scans are [1, channels, depth, height, width].
constexpr int kScanRank = 5;

Value graph_cardinal_spline(const Value& distance) {
  const auto cube = [](const Value& value) { return onnx::apply("Pow", {maximum(value, 0), 3}); };
  Value sum = number(*distance.graph, 0);
  for (int step = -1; step <= 2; ++step) {
    const Value knot = rounded_down(distance) + step;
    const Value apart = onnx::apply("Abs", {distance - knot});
    sum = sum + (onnx::apply("Pow", {std::numbers::sqrt3 - 2, onnx::apply("Abs", {knot})}) *
                 (cube(2 - apart) - (4 * cube(1 - apart))));
  }
  return sum;
}

/// ScanGrid for one scan, whose axes are in the network's order.
class GraphGrid {
 public:
  /// `spacing` has no name where no scan is resampled.
  GraphGrid(const Value& scan, const GridRule& rule, const Value& spacing)
      : rule_(rule), spacing_(spacing) {
    if (spacing.name.empty()) {
      return;
    }
    const Value fixed = scan.graph->constant(at::tensor(at::ArrayRef(rule.spacing), at::kDouble));
    wanted_ = where(fixed > 0, fixed, spacing);
    sizes_ = cast(lengths(scan, 2), at::kDouble);
    resampled_sizes_ = rounded(maximum(spacing / wanted_ * sizes_, 1));
  }

  Value to_network(const Value& values) const {
    if (spacing_.name.empty()) {
      return values;
    }
    const Value result =
        resample(values, resampled_sizes_, thick_axes(spacing_, wanted_),
                 {graph_cardinal_spline, kSplineReach, onnx::Beyond::edge}, rule_.antialiases);
    return clamp(result, reduce("Min", values, {2, 3, 4}), reduce("Max", values, {2, 3, 4}));
  }

  Value from_network(const Value& logits) const {
    return spacing_.name.empty() ? logits
                                 : resample(logits, sizes_, thick_axes(wanted_, spacing_),
                                            linear_filter(onnx::Beyond::edge), false);
  }

 private:
  /// 1 for the thick axis of the first spacing, or else of the second.
  static Value thick_axes(const Value& first, const Value& second) {
    const auto of = [](const Value& spacing) {
      const Value is_coarsest = equal(spacing, reduce("Max", spacing, {0}));
      const Value is_alone = equal(reduce("Sum", cast(is_coarsest, at::kDouble), {0}), 1);
      return cast(
          is_coarsest & is_alone & (spacing > kThickSliceRatio * reduce("Min", spacing, {0})),
          at::kDouble);
    };
    return where(reduce("Max", of(first), {0}) > 0, of(first), of(second));
  }

  static Value resample(Value values, const Value& sizes, const Value& thick,
                        const onnx::Filter& filter, bool antialiases) {
    for (int axis = 0; axis < 3; ++axis) {
      const Value from = length(values, axis + 2);
      const Value to = take(sizes, 0, axis);
      const Value is_thick = take(thick, 0, axis) > 0;
      const auto filtered = [&] {
        // On a source's centre, a filter of width 1 takes that source alone.
        const Value nearest = rounded_down(((2 * counting(to)) + 1) * from / (2 * to));
        return resampled(
            values, kScanRank, axis + 2, where(is_thick, nearest, pixel_centres(from, to)), filter,
            antialiases ? onnx::Operand(where(is_thick, 1, maximum(from / to, 1))) : 1);
      };
      values = values.graph->branch(equal(from, to), [&] { return values; }, filtered);
    }
    return values;
  }

  const GridRule& rule_;
  Value spacing_;
  Value wanted_;
  Value sizes_;
  Value resampled_sizes_;
};

/// The box around all that is not zero, as nnU-Net cuts it.
class GraphCrop {
 public:
  GraphCrop(const Value& scan, bool is_on) {
    for (int axis = 2; axis < kScanRank && is_on; ++axis) {
      onnx::Integers others = {0, 1, 2, 3, 4};
      others.erase(others.begin() + axis);
      const Value filled =
          cast(reduce("Max", onnx::apply("Abs", {scan}), others, false) > 0, at::kFloat);
      const auto place = [&](int last) {
        return scan.graph->node("ArgMax", {filled}, {{"select_last_index", last}, {"keepdims", 0}},
                                at::kLong);
      };
      sides_.push_back({place(0), place(1) + 1, length(scan, axis)});
    }
  }

  Value cut(Value values) const {
    for (int axis = 0; axis < std::ssize(sides_); ++axis) {
      values = slice(values, axis + 2, sides_[axis][0], sides_[axis][1]);
    }
    return values;
  }

  Value restore(Value values) const {
    for (int axis = 0; axis < std::ssize(sides_); ++axis) {
      values = pad(values, axis + 2, sides_[axis][0], sides_[axis][2] - sides_[axis][1]);
    }
    return values;
  }

 private:
  /// Each axis's begin, end and length.
  std::vector<std::array<Value, 3>> sides_;
};

Value graph_normalized(const Value& scan, const std::vector<ChannelRule>& rules) {
  Values channels;
  for (const ChannelRule& rule : rules) {
    const Value own = unsqueeze(take(scan, 1, std::ssize(channels)), {1});
    if (rule.scheme == "body") {
      throw InputError(
          "it takes its z-scores within the body, whose holes are filled by a flood that has no "
          "operator");
    }
    if (rule.scheme == "stored") {
      channels.push_back((clamp(own, rule.low, rule.high) - rule.mean) /
                         std::max(rule.standard_deviation, kLeastDeviation));
      continue;
    }
    const Value lowest = reduce("Min", own, {2, 3, 4});
    const auto [shift, scale] = rule.scheme == "extremes"
                                    ? std::pair(lowest, reduce("Max", own, {2, 3, 4}) - lowest)
                                    : moments(own, {2, 3, 4});
    channels.push_back((own - shift) / maximum(scale, kLeastDeviation));
  }
  return concatenate(channels, 1);
}

Value graph_logits(const Segmenter& model, const Value& scan, const GraphGrid& grid) {
  const ModelSpec& spec = model.spec();
  const std::int64_t channels = spec.preparation.channels();
  Values inputs;
  for (const Member& member : model.members()) {
    inputs.push_back(grid.to_network(graph_normalized(scan, member.intensities)));
  }
  onnx::Integers sizes = {1, channels};
  for (const std::int64_t multiple : spec.network.side_multiples()) {
    sizes.push_back(2 * multiple);
  }
  const auto run = [&](const Value& window) {
    Values logits;
    for (const Member& member : model.members()) {
      const std::int64_t first = std::ssize(logits) * channels;
      const Value own = slice(window, 1, first, first + channels);
      // The network is the same for any size, so a small one shows it.
      logits.push_back(onnx::record(
          {spec.is_3d() ? own : take(own, 2, 0), sizes, sizes},
          [&](const at::Tensor& patch) { return member.network->forward(patch).front(); }));
    }
    return spec.is_3d() ? mean_of(logits) : unsqueeze(mean_of(logits), {2});
  };
  return grid.from_network(tiled(concatenate(inputs, 1), kScanRank, spec.tiling(), run));
}

/// The probabilities, and the mask with an axis of one channel.
std::pair<Value, Value> graph_answers(const Value& logits, const ModelSpec& spec) {
  onnx::Graph& graph = *logits.graph;
  if (spec.labels.are_instances) {
    const Value margin = slice(logits, 1, 1, 2) - slice(logits, 1, 0, 1);
    return {
        onnx::concatenate({onnx::apply("Sigmoid", {margin}), slice(logits, 1, 2, INT32_MAX)}, 1),
        cast(margin > 0, at::kInt)};
  }
  if (spec.region_values.empty()) {
    const Value values =
        graph.constant(at::constant_pad_nd(at::tensor(spec.labels.values, at::kInt), {1, 0}));
    return {onnx::apply("Softmax", {logits}, {{"axis", 1}}),
            take(values, 0, graph.node("ArgMax", {logits}, {{"axis", 1}}, at::kLong))};
  }
  Value mask = cast(number(graph, 0), at::kInt);
  for (std::int64_t region = 0; region < std::ssize(spec.region_values); ++region) {
    mask = where(slice(logits, 1, region, region + 1) > 0, spec.region_values[region], mask);
  }
  return {onnx::apply("Sigmoid", {logits}), mask};
}

/// [1, channels, ...] in the order of the input, and the same of the answers.
Values graph_of_scan(const Segmenter& model, const Value& stored, const onnx::Integers& order,
                     const Value& spacing) {
  const ModelSpec& spec = model.spec();
  const Value whole = permute(stored, order);
  const GraphCrop crop(whole, spec.preparation.grid.crops_zeros);
  const Value scan = crop.cut(whole);
  auto [probabilities, mask] = graph_answers(
      graph_logits(model, scan, GraphGrid(scan, spec.preparation.grid, spacing)), spec);
  if (spec.preparation.grid.crops_zeros && spec.region_values.empty()) {
    // What was cut away is background.
    const Value background =
        stored.graph->constant(at::eye(1, spec.network.outputs).view({-1, 1, 1, 1}));
    probabilities = crop.restore(probabilities - background) + background;
  } else {
    probabilities = crop.restore(probabilities);
  }
  onnx::Integers back(order.size());
  for (std::int64_t axis = 0; axis < kScanRank; ++axis) {
    back[order[axis]] = axis;
  }
  return {take(permute(probabilities, back), 0, 0),
          take(take(permute(crop.restore(mask), back), 0, 0), 0, 0)};
}

/// In the network's order, or without a name if nothing is resampled.
Value graph_spacing(onnx::Graph& graph, const GridRule& rule, const Index3& order) {
  const auto keeps = [](double wanted, double usual) { return wanted == 0 || wanted == usual; };
  if (!rule.is_physical) {
    return std::ranges::equal(rule.spacing, rule.usual_spacing, keeps)
               ? Value()
               : graph.constant(at::tensor(at::ArrayRef(rule.usual_spacing), at::kDouble));
  }
  std::vector<double> usual(3);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    usual[order[axis]] = rule.usual_spacing[axis];
  }
  graph.metadata["spacing"] = usual;
  graph.leave_to_caller(
      "for voxels of another size than the metadata's `spacing`, give the input `spacing`: "
      "millimetres along depth, height and width");
  const Value given = graph.optional_input("spacing", at::tensor(usual, at::kFloat));
  return take(cast(given, at::kDouble), 0, integers(graph, {order.begin(), order.end()}));
}

}  // namespace

void build_graph(const OnnxRequest& request) {
  onnx::Graph& graph = request.graph;
  const Segmenter model(request.job);
  const ModelSpec& spec = model.spec();
  const Preparation& preparation = spec.preparation;
  const bool is_volume = spec.is_3d() || preparation.takes_volumes;
  const Index3 order = is_volume ? preparation.grid.axis_order : Index3{0, 1, 2};
  const Value image = image_input(graph, is_volume);
  const Value spacing = graph_spacing(graph, preparation.grid, order);
  const bool converts = preparation.is_colour || preparation.channels() == 1;
  const Value chosen =
      converts ? with_channels(image, preparation.channels(), true)
               : reshape(image, {length(image, 0), preparation.channels(), lengths(image, 2)});
  const Value scans = is_volume ? chosen : unsqueeze(chosen, {2});

  const Values answers =
      graph.loop(cast(length(image, 0), at::kLong), {}, [&](const Value& turn, const Values&) {
        return graph_of_scan(model, slice(scans, 0, turn, turn + 1),
                             {0, 1, order[0] + 2, order[1] + 2, order[2] + 2}, spacing);
      });
  onnx::Shape shape = onnx::map_shape("maps", is_volume);
  graph.output("probabilities", is_volume ? answers[0] : take(answers[0], 2, 0), shape);
  shape.erase(shape.begin() + 1);
  graph.output("mask", is_volume ? answers[1] : take(answers[1], 1, 0), shape);
  graph.metadata["values"] = spec.labels.values;
  if (is_volume && preparation.grid.reorients) {
    graph.leave_to_caller(
        "turn a patient's volume so that depth, height and width run to the head, the front and "
        "the right");
  }
  if (spec.labels.are_instances) {
    graph.leave_to_caller(
        "tell the objects apart: `mask` is their union, and the maps after the first are flows to "
        "their centres");
  }
}

}  // namespace fovea::segment
