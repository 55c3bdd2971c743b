#include "fovea/tasks/detect/onnx_boxes.h"

#include "fovea/tasks/detect/geometry/suppression.h"

namespace fovea::detect {
namespace {

using onnx::Value;
using onnx::Values;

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

/// Of each box with one of them. Areas are doubled.
struct GraphOverlaps {
  Value areas;
  Value shared;
  Value has_same_label;
};

}  // namespace

GraphBoxes::GraphBoxes(const Value& corners, const Value& scores, const Value& labels,
                       const Value& cut)
    : rows_(onnx::concatenate(
          {flatten(corners, 1, 2),
           onnx::stack(
               {cast(scores, at::kDouble), cast(labels, at::kDouble), cast(cut, at::kDouble)}, 1)},
          1)) {}

Value GraphBoxes::corners() const {
  return reshape(slice(rows_, 1, 0, 8), {length(rows_, 0), 4, 2});
}

GraphBoxes GraphBoxes::sifted(const auto& spare) const {
  onnx::Graph& graph = *rows_.graph;
  const Value outlines = corners();
  const Value classes = labels();
  const auto sift = [&](const Value& turn, const Values& left) {
    // Around this box, as the sweeps would cancel badly far from the origin.
    const Value near = outlines - take(take(outlines, 0, turn), 0, 0);
    const GraphOutlines all(near);
    const GraphOutlines own(slice(near, 0, turn, turn + 1));
    return Values{spare(turn, left[0],
                        GraphOverlaps{onnx::apply("Abs", {all.areas}),
                                      all.swept_within(own) + own.swept_within(all),
                                      equal(classes, take(classes, 0, turn))})};
  };
  const Value kept = graph.loop(cast(length(rows_, 0), at::kLong), {classes >= 0}, sift).front();
  return GraphBoxes(graph.node("Compress", {rows_, kept}, {{"axis", 0}}));
}

GraphBoxes GraphBoxes::without_overlaps(double max_iou) const {
  const Value order = rows_.graph->node_of_several("TopK", {scores(), lengths(rows_, 0, 1)}, {},
                                                   {at::kDouble, at::kLong})[1];
  const Value numbers = counting(length(rows_, 0));
  return GraphBoxes(take(rows_, 0, order))
      .sifted([&](const Value& best, const Value& left, const GraphOverlaps& with) {
        const Value joint = with.areas + take(with.areas, 0, best) - with.shared;
        const Value is_rival = take(left, 0, best) & (numbers > best) & with.has_same_label;
        return left & ~(is_rival & (with.shared > joint * max_iou));
      });
}

GraphBoxes GraphBoxes::without_fragments() const {
  const Value is_cut = take(rows_, 1, 10) > 0;
  const Value sureness = scores();
  return sifted([&](const Value& whole, const Value& left, const GraphOverlaps& with) {
    const Value is_piece = is_cut & with.has_same_label &
                           (take(sureness, 0, whole) >= kFragmentScoreShare * sureness) &
                           (take(with.areas, 0, whole) > with.areas) &
                           (with.shared > kFragmentCoveredShare * with.areas);
    return left & ~(is_piece & ~take(is_cut, 0, whole));
  });
}

}  // namespace fovea::detect
