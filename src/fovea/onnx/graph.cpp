// The numbers of the fields are those of onnx.proto.
#include "fovea/onnx/graph.h"

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/process.h"
#include "fovea/base/protobuf.h"

namespace fovea::onnx {
namespace {

using protobuf::bytes_field;
using protobuf::integer_field;

constexpr int kIrVersion = 8;
constexpr int kOperatorSet = 18;

enum GraphField : std::uint8_t {
  kNode = 1,
  kGraphName = 2,
  kInitializer = 5,
  kInput = 11,
  kOutput = 12
};
enum AttributeField : std::uint8_t {
  kAttributeName = 1,
  kReal = 2,
  kInteger = 3,
  kText = 4,
  kGraph = 6,
  kIntegers = 8
};

/// `content` is of the field `kind`.
std::string attribute_message(const std::string& name, AttributeField kind,
                              const std::string& content) {
  // Each type's number is one less than its field's.
  return bytes_field(5, bytes_field(kAttributeName, name) + content + integer_field(20, kind - 1));
}

std::string encoded_attribute(const std::string& name, const Attributes::mapped_type& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) {
    return attribute_message(name, kInteger, integer_field(kInteger, *whole));
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return attribute_message(name, kReal, protobuf::float_field(kReal, static_cast<float>(*real)));
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return attribute_message(name, kText, bytes_field(kText, *text));
  }
  std::string list;
  for (const std::int64_t element : std::get<Integers>(value)) {
    list += integer_field(kIntegers, element);
  }
  return attribute_message(name, kIntegers, list);
}

std::string value_info(const Value& value, const std::optional<Shape>& shape = {}) {
  std::string axes;
  for (const auto& axis : shape.value_or(Shape())) {
    const auto* length = std::get_if<std::int64_t>(&axis);
    axes += bytes_field(1, length != nullptr ? integer_field(1, *length)
                                             : bytes_field(2, std::get<std::string>(axis)));
  }
  const std::string tensor =
      integer_field(1, type_code(value.type)) + (shape ? bytes_field(2, axes) : "");
  return bytes_field(1, value.name) + bytes_field(2, bytes_field(1, tensor));
}

std::string unnamed_tensor(const at::Tensor& values) {
  const at::Tensor dense = values.detach().contiguous();
  std::string message;
  for (const std::int64_t length : dense.sizes()) {
    message += integer_field(1, length);
  }
  return message + integer_field(2, type_code(dense.scalar_type())) +
         bytes_field(9, {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
}

std::string node_message(const std::string& operation, const Values& inputs, const Values& outputs,
                         const std::string& attributes = "") {
  std::string message;
  for (const Value& input : inputs) {
    message += bytes_field(1, input.name);
  }
  for (const Value& output : outputs) {
    message += bytes_field(2, output.name);
  }
  return bytes_field(kNode, message + bytes_field(4, operation) + attributes);
}

}  // namespace

std::int64_t type_code(at::ScalarType type) {
  static const std::map<at::ScalarType, std::int64_t> codes = {{at::kFloat, 1}, {at::kByte, 2},
                                                               {at::kInt, 6},   {at::kLong, 7},
                                                               {at::kBool, 9},  {at::kDouble, 11}};
  return codes.at(type);
}

Value Graph::fresh(at::ScalarType type) { return {this, fmt::format("v{}", names_++), type}; }

Value Graph::input(const std::string& name, at::ScalarType type, const Shape& shape) {
  Value value{this, name, type};
  ends_ += bytes_field(kInput, value_info(value, shape));
  return value;
}

Value Graph::optional_input(const std::string& name, const at::Tensor& usual) {
  constants_ += bytes_field(kInitializer, unnamed_tensor(usual) + bytes_field(8, name));
  return input(name, usual.scalar_type(), {usual.sizes().begin(), usual.sizes().end()});
}

void Graph::output(const std::string& name, const Value& value, const Shape& shape) {
  const Value named{this, name, value.type};
  nodes_ += node_message("Identity", {value}, {named});
  ends_ += bytes_field(kOutput, value_info(named, shape));
}

Value Graph::constant(const at::Tensor& values) {
  const std::string message = unnamed_tensor(values);
  const auto [entry, is_new] = known_constants_.try_emplace(checksum(message));
  if (is_new) {
    entry->second = fresh(values.scalar_type());
    constants_ += bytes_field(kInitializer, message + bytes_field(8, entry->second.name));
  }
  return entry->second;
}

Value Graph::node(const std::string& operation, const Values& inputs, const Attributes& attributes,
                  std::optional<at::ScalarType> type) {
  return node_of_several(operation, inputs, attributes, {type.value_or(inputs.front().type)})
      .front();
}

Values Graph::node_of_several(const std::string& operation, const Values& inputs,
                              const Attributes& attributes,
                              const std::vector<at::ScalarType>& types) {
  std::string encoded;
  for (const auto& [name, value] : attributes) {
    encoded += encoded_attribute(name, value);
  }
  return encoded_node(operation, inputs, encoded, types);
}

Values Graph::encoded_node(const std::string& operation, const Values& inputs,
                           const std::string& attributes,
                           const std::vector<at::ScalarType>& types) {
  Values outputs;
  for (const at::ScalarType type : types) {
    outputs.push_back(fresh(type));
  }
  nodes_ += node_message(operation, inputs, outputs, attributes);
  return outputs;
}

std::string Graph::inner_graph(const std::string& attribute, const std::string& inputs,
                               const std::function<Values()>& build, Values& results) {
  std::string outer = std::exchange(nodes_, "");
  results = build();
  std::string outputs;
  for (const Value& result : results) {
    // An output must be made inside.
    outputs += bytes_field(kOutput, value_info(node("Identity", {result})));
  }
  const std::string inner = std::exchange(nodes_, std::move(outer));
  return attribute_message(
      attribute, kGraph,
      bytes_field(kGraph,
                  inner + bytes_field(kGraphName, fresh(at::kFloat).name) + inputs + outputs));
}

Values Graph::loop(const Value& turns, const Values& carried,
                   const std::function<Values(const Value&, const Values&)>& body) {
  const Value turn = fresh(at::kLong);
  const Value goes_on = fresh(at::kBool);
  std::string inputs = bytes_field(kInput, value_info(turn, Shape())) +
                       bytes_field(kInput, value_info(goes_on, Shape()));
  Values own;
  for (const Value& value : carried) {
    inputs += bytes_field(kInput, value_info(own.emplace_back(fresh(value.type))));
  }
  const auto build = [&] {
    Values given = body(turn, own);
    given.insert(given.begin(), goes_on);
    return given;
  };
  Values results;
  const std::string inner = inner_graph("body", inputs, build, results);
  std::vector<at::ScalarType> types(results.size() - 1);
  std::transform(results.begin() + 1, results.end(), types.begin(), std::mem_fn(&Value::type));
  Values arguments = {turns, constant(at::ones({}, at::kBool))};
  arguments.insert(arguments.end(), carried.begin(), carried.end());
  return encoded_node("Loop", arguments, inner, types);
}

Value Graph::branch(const Value& condition, const std::function<Value()>& if_so,
                    const std::function<Value()>& if_not) {
  Values results;
  std::string both = inner_graph("then_branch", "", [&] { return Values{if_so()}; }, results);
  both += inner_graph("else_branch", "", [&] { return Values{if_not()}; }, results);
  return encoded_node("If", {condition}, both, {results.front().type}).front();
}

std::string Graph::bytes() const {
  std::string model =
      integer_field(1, kIrVersion) + bytes_field(2, "fovea") + bytes_field(3, fovea_version()) +
      bytes_field(7, nodes_ + bytes_field(kGraphName, "model") + constants_ + ends_) +
      bytes_field(8, integer_field(2, kOperatorSet));
  for (const auto& item : metadata.items()) {
    const std::string text =
        item.value().is_string() ? item.value().get<std::string>() : json_text(item.value());
    model += bytes_field(14, bytes_field(1, item.key()) + bytes_field(2, text));
  }
  if (model.size() > std::numeric_limits<std::int32_t>::max()) {
    throw InputError("it would take {:.1f} GB, and a file holds 2 at most",
                     static_cast<double>(model.size()) / 0x1p30);
  }
  return model;
}

}  // namespace fovea::onnx
