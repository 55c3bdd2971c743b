// From the calls of two runs of a function, on inputs of different sizes, to nodes. A length that
// differs between the runs is read from a tensor that had it in both.
#pragma once

#include "fovea/onnx/calls.h"
#include "fovea/onnx/values.h"

namespace fovea::onnx {

class Translation {
 public:
  explicit Translation(Graph& graph) : graph_(graph) {}

  void define(const Traced& first, const Traced& second, const Value& value);
  /// Throws InputError for an operator that has no rule.
  void add(const Call& first, const Call& second);

  Value value_of(const Traced& tensor) const;
  /// What was `first` in one run and `second` in the other.
  Operand length_of(std::int64_t first, std::int64_t second) const;

 private:
  struct Known {
    Value value;
    Integers first_sizes;
    Integers second_sizes;
  };

  Graph& graph_;
  std::map<std::int64_t, Known> known_;
};

/// One call, as a rule sees it. Arguments are asked for by their place in ATen's schema.
struct Arguments {
  const Translation& translation;
  const Call& first;
  const Call& second;

  bool has(std::size_t place) const;
  /// A Value without a name if it is absent.
  Value tensor(std::size_t place) const;
  Values tensors(std::size_t place) const;
  /// A tensor or a number, in the result's type.
  Operand operand(std::size_t place) const;
  const Integers& sizes(std::size_t place = 0) const {
    return first.arguments[place].tensors.front().sizes;
  }
  std::int64_t rank() const { return std::ssize(sizes()); }

  /// These must be the same in both runs.
  const c10::IValue& plain(std::size_t place) const;
  std::int64_t integer(std::size_t place) const { return plain(place).toInt(); }
  double real(std::size_t place) const { return plain(place).toScalar().toDouble(); }
  Integers integers(std::size_t place) const { return plain(place).toIntVector(); }
  /// With a number for each spatial axis.
  Integers per_axis(std::size_t place) const;
  /// Counted from the start.
  std::int64_t axis(std::size_t place) const { return (integer(place) + rank()) % rank(); }

  /// One length or several, which may differ between the runs.
  Operands open_lengths(std::size_t place) const;
};

using Rule = std::function<Value(const Arguments&)>;
/// By ATen's names.
const std::map<std::string, Rule>& operator_rules();

}  // namespace fovea::onnx
