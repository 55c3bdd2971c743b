// Builds an ONNX model of operator set 18.
#pragma once

#include <ATen/ATen.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "fovea/base/json/json.h"

namespace fovea::onnx {

class Graph;

/// A tensor of a graph, which must outlive it. values.h has what can be done with one.
struct Value {
  Graph* graph = nullptr;
  std::string name;
  at::ScalarType type = at::kFloat;
};
using Values = std::vector<Value>;

using Integers = std::vector<std::int64_t>;
using Attributes = std::map<std::string, std::variant<std::int64_t, double, std::string, Integers>>;
/// Each axis's length, or its name where any length will do.
using Shape = std::vector<std::variant<std::int64_t, std::string>>;

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  Value input(const std::string& name, at::ScalarType type, const Shape& shape);
  /// One that the caller may leave out.
  Value optional_input(const std::string& name, const at::Tensor& usual);
  void output(const std::string& name, const Value& value, const Shape& shape);
  Value constant(const at::Tensor& values);

  /// The result has the first input's type, unless `type` says otherwise. An input without a name
  /// is left out.
  Value node(const std::string& operation, const Values& inputs, const Attributes& attributes = {},
             std::optional<at::ScalarType> type = {});
  Values node_of_several(const std::string& operation, const Values& inputs,
                         const Attributes& attributes, const std::vector<at::ScalarType>& types);

  /// `body` gets the int64 number of the turn and the `carried` values. It gives their next values,
  /// and then any more. So does the loop, with each of the latter stacked along a new first axis.
  Values loop(const Value& turns, const Values& carried,
              const std::function<Values(const Value&, const Values&)>& body);
  Value branch(const Value& condition, const std::function<Value()>& if_so,
               const std::function<Value()>& if_not);

  /// For the metadata: a step of `fovea predict` that the graph does not take.
  void leave_to_caller(const std::string& step) { metadata["left_to_caller"].push_back(step); }

  /// The file. Throws InputError past the format's 2 GB.
  std::string bytes() const;

  /// Text is stored as it is, and anything else as JSON.
  Json metadata = Json::object();

 private:
  Value fresh(at::ScalarType type);
  Values encoded_node(const std::string& operation, const Values& inputs,
                      const std::string& attributes, const std::vector<at::ScalarType>& types);
  /// Of a loop or a branch, as an attribute. `results` are what `build` gave.
  std::string inner_graph(const std::string& attribute, const std::string& inputs,
                          const std::function<Values()>& build, Values& results);

  /// Those of the graph that is being built, which may be an inner one.
  std::string nodes_;
  std::string ends_;
  std::string constants_;
  /// By the checksum of their type, shape and values.
  std::map<std::uint64_t, Value> known_constants_;
  std::int64_t names_ = 0;
};

/// TensorProto's number for the type.
std::int64_t type_code(at::ScalarType type);

}  // namespace fovea::onnx
