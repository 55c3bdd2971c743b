#include "fovea/onnx/translation.h"

#include "fovea/base/error.h"

namespace fovea::onnx {
namespace {

[[noreturn]] void refuse_size_dependence(const Call& call) {
  throw InputError("its network calls {} in a way that depends on the input's size", call.name);
}

}  // namespace

void Translation::define(const Traced& first, const Traced& second, const Value& value) {
  known_[first.number] = {cast(value, first.type), first.sizes, second.sizes};
}

void Translation::add(const Call& first, const Call& second) {
  const auto rule = operator_rules().find(first.name);
  if (rule == operator_rules().end()) {
    throw InputError("its network calls {}, for which there is no translation", first.name);
  }
  const auto is_same_constant = [](const Traced& one, const Traced& other) {
    return one.number >= 0 || one.constant.is_same(other.constant) ||
           one.constant.equal(other.constant);
  };
  for (std::size_t place = 0; place < first.arguments.size(); ++place) {
    if (!std::ranges::equal(first.arguments[place].tensors, second.arguments[place].tensors,
                            is_same_constant)) {
      refuse_size_dependence(first);
    }
  }
  define(first.result, second.result, rule->second({*this, first, second}));
}

Value Translation::value_of(const Traced& tensor) const {
  return tensor.number >= 0 ? known_.at(tensor.number).value : graph_.constant(tensor.constant);
}

Operand Translation::length_of(std::int64_t first, std::int64_t second) const {
  if (first == second) {
    // Beyond this it only means "to the end".
    return std::min<double>(first, INT32_MAX);
  }
  for (const auto& [number, known] : known_) {
    for (std::int64_t axis = 0; axis < std::ssize(known.first_sizes); ++axis) {
      if (known.first_sizes[axis] == first && known.second_sizes[axis] == second) {
        return take(lengths(known.value), 0, axis);
      }
    }
  }
  throw InputError("its network computes a length that is no tensor's");
}

bool Arguments::has(std::size_t place) const {
  return place < first.arguments.size() &&
         (!first.arguments[place].tensors.empty() || !first.arguments[place].plain.isNone());
}

Value Arguments::tensor(std::size_t place) const {
  return has(place) ? tensors(place).front() : Value();
}

Values Arguments::tensors(std::size_t place) const {
  Values values;
  for (const Traced& one : first.arguments[place].tensors) {
    values.push_back(translation.value_of(one));
  }
  return values;
}

Operand Arguments::operand(std::size_t place) const {
  return first.arguments[place].tensors.empty() ? Operand(real(place))
                                                : Operand(cast(tensor(place), first.result.type));
}

const c10::IValue& Arguments::plain(std::size_t place) const {
  if (first.arguments[place].plain != second.arguments[place].plain) {
    refuse_size_dependence(first);
  }
  return first.arguments[place].plain;
}

Integers Arguments::per_axis(std::size_t place) const {
  const Integers given = integers(place);
  return given.size() == 1 ? Integers(rank() - 2, given.front()) : given;
}

Operands Arguments::open_lengths(std::size_t place) const {
  const auto listed = [&](const Call& call) {
    const c10::IValue& value = call.arguments[place].plain;
    return value.isInt() ? Integers{value.toInt()} : value.toIntVector();
  };
  const Integers ones = listed(first);
  const Integers others = listed(second);
  Operands open;
  for (std::size_t index = 0; index < ones.size(); ++index) {
    open.push_back(translation.length_of(ones[index], others[index]));
  }
  return open;
}

}  // namespace fovea::onnx
