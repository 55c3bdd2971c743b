#include "fovea/onnx/values.h"

namespace fovea::onnx {
namespace {

Values of_one_type(Graph& graph, const Operands& operands) {
  const auto first = std::ranges::find_if(operands, &Operand::value);
  Values values;
  for (const Operand& operand : operands) {
    values.push_back(
        operand.as(graph, first == operands.end() ? at::kDouble : first->value()->type));
  }
  return values;
}

Graph& graph_of(const Operands& operands) {
  return *std::ranges::find_if(operands, &Operand::value)->value()->graph;
}

}  // namespace

Value Operand::as(Graph& graph, at::ScalarType type) const {
  return value() != nullptr ? cast(*value(), type)
                            : graph.constant(at::scalar_tensor(std::get<double>(content_), type));
}

Value apply(const std::string& operation, const Operands& operands, const Attributes& attributes) {
  Graph& graph = graph_of(operands);
  return graph.node(operation, of_one_type(graph, operands), attributes);
}

Value test(const std::string& operation, const Operands& operands) {
  Graph& graph = graph_of(operands);
  return graph.node(operation, of_one_type(graph, operands), {}, at::kBool);
}

Value where(const Value& condition, const Operand& if_so, const Operand& if_not) {
  const Values both = of_one_type(*condition.graph, {if_so, if_not});
  return condition.graph->node("Where", {condition, both[0], both[1]}, {}, both[0].type);
}

Value cast(const Value& x, at::ScalarType type) {
  return x.type == type ? x : x.graph->node("Cast", {x}, {{"to", type_code(type)}}, type);
}

Value number(Graph& graph, double value) { return Operand(value).as(graph, at::kDouble); }

Value length(const Value& x, std::int64_t axis) {
  return cast(take(lengths(x), 0, axis), at::kDouble);
}

Value lengths(const Value& x, std::int64_t begin, std::int64_t end) {
  return x.graph->node("Shape", {x}, {{"start", begin}, {"end", end}}, at::kLong);
}

Value integers(Graph& graph, const Integers& values) {
  return graph.constant(at::tensor(values, at::kLong));
}

Value list(Graph& graph, const Operands& parts) {
  Values rows;
  for (const Operand& part : parts) {
    rows.push_back(graph.node("Reshape", {part.as(graph, at::kLong), integers(graph, {-1})}));
  }
  return concatenate(rows, 0);
}

Value counting(const Value& count) { return apply("Range", {0, cast(count, at::kDouble), 1}); }

Value reshape(const Value& x, const Operands& shape) {
  return x.graph->node("Reshape", {x, list(*x.graph, shape)}, {{"allowzero", 1}});
}

Value expand(const Value& x, const Operands& shape) {
  return x.graph->node("Expand", {x, list(*x.graph, shape)});
}

Value unsqueeze(const Value& x, const Integers& axes) {
  return x.graph->node("Unsqueeze", {x, integers(*x.graph, axes)});
}

Value permute(const Value& x, const Integers& order) {
  return std::ranges::is_sorted(order) ? x : x.graph->node("Transpose", {x}, {{"perm", order}});
}

Value move_axis(const Value& x, std::int64_t rank, std::int64_t from, std::int64_t to) {
  Integers order(rank);
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + ((from + rank) % rank));
  order.insert(order.begin() + ((to + rank) % rank), (from + rank) % rank);
  return permute(x, order);
}

Value flatten(const Value& x, std::int64_t first, std::int64_t last) {
  return reshape(x, {lengths(x, 0, first), reduce("Prod", lengths(x, first, last + 1), {0}),
                     lengths(x, last + 1)});
}

Value slice(const Value& x, std::int64_t axis, const Operand& begin, const Operand& end) {
  Graph& graph = *x.graph;
  return graph.node("Slice",
                    {x, list(graph, {begin}), list(graph, {end}), integers(graph, {axis})});
}

Value take(const Value& x, std::int64_t axis, const Operand& indices) {
  return x.graph->node("Gather", {x, indices.as(*x.graph, at::kLong)}, {{"axis", axis}});
}

Value concatenate(const Values& parts, std::int64_t axis) {
  return parts.size() == 1 ? parts.front()
                           : apply("Concat", {parts.begin(), parts.end()}, {{"axis", axis}});
}

Value stack(const Values& parts, std::int64_t axis) {
  Values raised;
  for (const Value& part : parts) {
    raised.push_back(unsqueeze(part, {axis}));
  }
  return concatenate(raised, axis);
}

Value pad(const Value& x, std::int64_t axis, const Operand& before, const Operand& after) {
  return x.graph->node("Pad", {x, list(*x.graph, {before, after}), {}, integers(*x.graph, {axis})});
}

Value reduce(const std::string& kind, const Value& x, const Integers& axes, bool keeps) {
  return x.graph->node("Reduce" + kind, {x, integers(*x.graph, axes)},
                       {{"keepdims", keeps ? 1 : 0}});
}

Value mean_of(const Values& members) {
  Value sum = members.front();
  for (const Value& member : std::span(members).subspan(1)) {
    sum = sum + member;
  }
  return members.size() == 1 ? sum : sum / static_cast<double>(members.size());
}

}  // namespace fovea::onnx
