// Operations on the tensors of a graph. They broadcast, and a length or an index may be a scalar
// of any type. Axes may be counted from the end.
#pragma once

#include "fovea/onnx/graph.h"

namespace fovea::onnx {

/// A tensor, or a number that takes the type of what it meets.
class Operand {
 public:
  Operand(Value value) : content_(std::move(value)) {}
  Operand(double number) : content_(number) {}

  const Value* value() const { return std::get_if<Value>(&content_); }
  Value as(Graph& graph, at::ScalarType type) const;

 private:
  std::variant<Value, double> content_;
};
using Operands = std::vector<Operand>;

/// An operator on operands that are all cast to the first tensor's type.
Value apply(const std::string& operation, const Operands& operands,
            const Attributes& attributes = {});
/// The same with a result of bool.
Value test(const std::string& operation, const Operands& operands);

inline Value operator+(const Operand& a, const Operand& b) { return apply("Add", {a, b}); }
inline Value operator-(const Operand& a, const Operand& b) { return apply("Sub", {a, b}); }
inline Value operator*(const Operand& a, const Operand& b) { return apply("Mul", {a, b}); }
inline Value operator/(const Operand& a, const Operand& b) { return apply("Div", {a, b}); }
inline Value operator<(const Operand& a, const Operand& b) { return test("Less", {a, b}); }
inline Value operator>(const Operand& a, const Operand& b) { return test("Greater", {a, b}); }
inline Value operator<=(const Operand& a, const Operand& b) { return test("LessOrEqual", {a, b}); }
inline Value operator>=(const Operand& a, const Operand& b) {
  return test("GreaterOrEqual", {a, b});
}
inline Value operator&(const Value& a, const Value& b) { return test("And", {a, b}); }
inline Value operator~(const Value& a) { return test("Not", {a}); }
inline Value equal(const Operand& a, const Operand& b) { return test("Equal", {a, b}); }
inline Value minimum(const Operand& a, const Operand& b) { return apply("Min", {a, b}); }
inline Value maximum(const Operand& a, const Operand& b) { return apply("Max", {a, b}); }
inline Value clamp(const Value& x, const Operand& low, const Operand& high) {
  return minimum(maximum(x, low), high);
}
inline Value rounded_down(const Value& x) { return apply("Floor", {x}); }
inline Value rounded_up(const Value& x) { return apply("Ceil", {x}); }
/// Ties go to the even number.
inline Value rounded(const Value& x) { return apply("Round", {x}); }
Value where(const Value& condition, const Operand& if_so, const Operand& if_not);
Value cast(const Value& x, at::ScalarType type);

/// float64 scalar.
Value number(Graph& graph, double value);
/// float64 scalar, so that lengths can be divided.
Value length(const Value& x, std::int64_t axis);
/// int64: the lengths of the axes from `begin` to before `end`.
Value lengths(const Value& x, std::int64_t begin = 0, std::int64_t end = INT32_MAX);
/// int64: scalars and lists, joined.
Value list(Graph& graph, const Operands& parts);
Value integers(Graph& graph, const Integers& values);
/// float64: 0, 1 and so on, below `count`.
Value counting(const Value& count);

Value reshape(const Value& x, const Operands& shape);
Value expand(const Value& x, const Operands& shape);
Value unsqueeze(const Value& x, const Integers& axes);
Value permute(const Value& x, const Integers& order);
Value move_axis(const Value& x, std::int64_t rank, std::int64_t from, std::int64_t to);
/// Joins the axes from `first` to `last`, which are counted from the start.
Value flatten(const Value& x, std::int64_t first, std::int64_t last);
Value slice(const Value& x, std::int64_t axis, const Operand& begin, const Operand& end);
/// A scalar index drops the axis.
Value take(const Value& x, std::int64_t axis, const Operand& indices);
Value concatenate(const Values& parts, std::int64_t axis);
Value stack(const Values& parts, std::int64_t axis);
/// With zeros.
Value pad(const Value& x, std::int64_t axis, const Operand& before, const Operand& after);
/// `kind` is "Sum", "Mean", "Min" or "Max". The axes stay, with a length of 1, if `keeps`.
Value reduce(const std::string& kind, const Value& x, const Integers& axes, bool keeps = true);
Value mean_of(const Values& members);

}  // namespace fovea::onnx
