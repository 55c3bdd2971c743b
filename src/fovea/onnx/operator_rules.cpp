// How each of ATen's operators that our networks call is said in ONNX.
#include "fovea/base/error.h"
#include "fovea/onnx/translation.h"

namespace fovea::onnx {
namespace {

using Rules = std::map<std::string, Rule>;

void require_usual_call(const Arguments& call, bool is_usual) {
  if (!is_usual) {
    throw InputError("its network calls {} with options for which there is no translation",
                     call.first.name);
  }
}

Integers on_both_sides(Integers padding) {
  const Integers before = padding;
  padding.insert(padding.end(), before.begin(), before.end());
  return padding;
}

Value convolution_node(const Arguments& call, bool is_transposed, std::int64_t groups) {
  Operands inputs = {call.tensor(0), call.tensor(1)};
  if (call.has(2)) {
    inputs.emplace_back(call.tensor(2));
  }
  Attributes attributes = {{"strides", call.per_axis(3)},
                           {"pads", on_both_sides(call.per_axis(4))},
                           {"dilations", call.per_axis(5)},
                           {"group", groups}};
  if (is_transposed) {
    attributes["output_padding"] = call.per_axis(7);
  }
  return apply(is_transposed ? "ConvTranspose" : "Conv", inputs, attributes);
}

Value pooling_node(const Arguments& call, const std::string& operation, std::size_t ceil_place) {
  Attributes attributes = {{"kernel_shape", call.per_axis(1)},
                           {"strides", call.per_axis(call.integers(2).empty() ? 1 : 2)},
                           {"pads", on_both_sides(call.per_axis(3))},
                           {"ceil_mode", call.plain(ceil_place).toBool() ? 1 : 0}};
  if (operation == "AveragePool") {
    attributes["count_include_pad"] = call.plain(5).toBool() ? 1 : 0;
  }
  return apply(operation, {call.tensor(0)}, attributes);
}

Value plain_instance_norm(const Value& x, std::int64_t channels, double eps) {
  return apply(
      "InstanceNormalization",
      {x, x.graph->constant(at::ones({channels})), x.graph->constant(at::zeros({channels}))},
      {{"epsilon", eps}});
}

Value group_norm_node(const Arguments& call) {
  const Value x = call.tensor(0);
  const std::int64_t groups = call.integer(1);
  if (groups == call.sizes()[1] && call.rank() > 2) {
    return apply("InstanceNormalization", {x, call.tensor(2), call.tensor(3)},
                 {{"epsilon", call.real(4)}});
  }
  const Value normalised =
      plain_instance_norm(reshape(x, {length(x, 0), groups, -1}), groups, call.real(4));
  Operands by_channel(call.rank() - 1, 1);
  by_channel.front() = -1;
  return (reshape(normalised, {lengths(x)}) * reshape(call.tensor(2), by_channel)) +
         reshape(call.tensor(3), by_channel);
}

Value resize_node(const Arguments& call, const Attributes& attributes) {
  const Value x = call.tensor(0);
  Operands shape = call.open_lengths(1);
  shape.insert(shape.begin(), lengths(x, 0, 2));
  return x.graph->node("Resize", {x, {}, {}, list(*x.graph, shape)}, attributes);
}

Value attention_node(const Arguments& call) {
  require_usual_call(call, !call.has(3) && !call.plain(5).toBool() && !call.has(6));
  const Value query = call.tensor(0) / std::sqrt(static_cast<double>(call.sizes().back()));
  const Value scores = apply("MatMul", {query, move_axis(call.tensor(1), call.rank(), -1, -2)});
  return apply("MatMul", {apply("Softmax", {scores}), call.tensor(2)});
}

Rules layer_rules() {
  return {
      {"conv2d",
       [](const Arguments& call) { return convolution_node(call, false, call.integer(6)); }},
      {"convolution",
       [](const Arguments& call) {
         return convolution_node(call, call.plain(6).toBool(), call.integer(8));
       }},
      {"linear",
       [](const Arguments& call) {
         const Value product = apply("MatMul", {call.tensor(0), permute(call.tensor(1), {1, 0})});
         return call.has(2) ? product + call.tensor(2) : product;
       }},
      {"matmul",
       [](const Arguments& call) { return apply("MatMul", {call.tensor(0), call.tensor(1)}); }},
      {"embedding", [](const Arguments& call) { return take(call.tensor(0), 0, call.tensor(1)); }},
      {"batch_norm",
       [](const Arguments& call) {
         require_usual_call(call, !call.plain(5).toBool());
         return apply(
             "BatchNormalization",
             {call.tensor(0), call.tensor(1), call.tensor(2), call.tensor(3), call.tensor(4)},
             {{"epsilon", call.real(7)}});
       }},
      {"instance_norm",
       [](const Arguments& call) {
         require_usual_call(call, !call.has(1) && !call.has(3));
         return plain_instance_norm(call.tensor(0), call.sizes()[1], call.real(7));
       }},
      {"group_norm", group_norm_node},
      {"layer_norm",
       [](const Arguments& call) {
         return apply("LayerNormalization", {call.tensor(0), call.tensor(2), call.tensor(3)},
                      {{"axis", -std::ssize(call.integers(1))}, {"epsilon", call.real(4)}});
       }},
      {"max_pool2d", [](const Arguments& call) { return pooling_node(call, "MaxPool", 5); }},
      {"avg_pool2d", [](const Arguments& call) { return pooling_node(call, "AveragePool", 4); }},
      {"avg_pool3d", [](const Arguments& call) { return pooling_node(call, "AveragePool", 4); }},
      {"adaptive_max_pool2d",
       [](const Arguments& call) {
         require_usual_call(call, call.per_axis(1) == Integers{1, 1});
         return reduce("Max", call.tensor(0), {2, 3});
       }},
      {"pixel_shuffle",
       [](const Arguments& call) {
         return apply("DepthToSpace", {call.tensor(0)},
                      {{"blocksize", call.integer(1)}, {"mode", "CRD"}});
       }},
      {"upsample_nearest2d",
       [](const Arguments& call) {
         return resize_node(
             call, {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
       }},
      {"upsample_bilinear2d",
       [](const Arguments& call) {
         require_usual_call(call, !call.plain(2).toBool());
         return resize_node(call, {{"mode", "linear"}});
       }},
      {"scaled_dot_product_attention", attention_node},
  };
}

/// The second operand of a sum, times its `alpha`.
Operand scaled_addend(const Arguments& call) {
  return call.real(2) == 1
             ? call.operand(1)
             : Operand(call.operand(1).as(*call.tensor(0).graph, call.first.result.type) *
                       call.real(2));
}

Rules arithmetic_rules() {
  Rules rules = {
      {"add", [](const Arguments& call) { return call.operand(0) + scaled_addend(call); }},
      {"sub", [](const Arguments& call) { return call.operand(0) - scaled_addend(call); }},
      {"mul", [](const Arguments& call) { return call.operand(0) * call.operand(1); }},
      {"div",
       [](const Arguments& call) {
         require_usual_call(call, !call.has(2));
         return call.operand(0) / call.operand(1);
       }},
      {"addcmul",
       [](const Arguments& call) {
         require_usual_call(call, call.real(3) == 1);
         return call.operand(0) + (call.operand(1) * call.operand(2));
       }},
      {"clamp_min",
       [](const Arguments& call) { return maximum(call.operand(0), call.operand(1)); }},
      {"leaky_relu",
       [](const Arguments& call) {
         return apply("LeakyRelu", {call.tensor(0)}, {{"alpha", call.real(1)}});
       }},
      {"silu",
       [](const Arguments& call) { return call.tensor(0) * apply("Sigmoid", {call.tensor(0)}); }},
      {"gelu",
       [](const Arguments& call) {
         require_usual_call(call, call.plain(1).toStringRef() == "none");
         const Value x = call.tensor(0);
         return x * (apply("Erf", {x / std::numbers::sqrt2}) + 1) * 0.5;
       }},
      // ONNX Runtime's own is an approximation that gives 0 and 1 too early for a logit to follow.
      {"sigmoid",
       [](const Arguments& call) { return 1 / (1 + apply("Exp", {0 - call.operand(0)})); }},
      {"logit",
       [](const Arguments& call) {
         const Value x = clamp(call.tensor(0), call.real(1), 1 - call.real(1));
         return apply("Log", {x / (1 - x)});
       }},
      {"log1p", [](const Arguments& call) { return apply("Log", {call.operand(0) + 1}); }},
      {"softmax",
       [](const Arguments& call) {
         return apply("Softmax", {call.tensor(0)}, {{"axis", call.integer(1)}});
       }},
      {"max",
       [](const Arguments& call) {
         return reduce("Max", call.tensor(0), {call.integer(1)}, call.plain(2).toBool());
       }},
  };
  for (const auto& [own, theirs] :
       {std::pair("relu", "Relu"), {"log", "Log"}, {"sin", "Sin"}, {"cos", "Cos"}}) {
    rules[own] = [operation = theirs](const Arguments& call) {
      return apply(operation, {call.operand(0)});
    };
  }
  for (const auto& [own, theirs] : {std::pair("mean", "Mean"), {"sum", "Sum"}}) {
    rules[own] = [kind = theirs](const Arguments& call) {
      require_usual_call(call, call.has(2));
      return reduce(kind, call.tensor(0), call.integers(1), call.plain(2).toBool());
    };
  }
  return rules;
}

Value expand_node(const Arguments& call) {
  Operands shape = call.open_lengths(1);
  const Integers given = call.first.arguments[1].plain.toIntVector();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = given[axis] < 0 ? 1 : shape[axis];
  }
  return expand(call.tensor(0), shape);
}

Value pad_node(const Arguments& call) {
  require_usual_call(call, call.real(2) == 0);
  const Integers padding = call.integers(1);
  Value padded = call.tensor(0);
  for (std::int64_t pair = 0; 2 * pair < std::ssize(padding); ++pair) {
    if (padding[2 * pair] != 0 || padding[(2 * pair) + 1] != 0) {
      padded = pad(padded, call.rank() - 1 - pair, padding[2 * pair], padding[(2 * pair) + 1]);
    }
  }
  return padded;
}

Rules shape_rules() {
  Rules rules = {
      {"cat", [](const Arguments& call) { return concatenate(call.tensors(0), call.integer(1)); }},
      {"permute", [](const Arguments& call) { return permute(call.tensor(0), call.integers(1)); }},
      {"transpose",
       [](const Arguments& call) {
         Integers order(call.rank());
         std::iota(order.begin(), order.end(), 0);
         std::swap(order[call.axis(1)], order[call.axis(2)]);
         return permute(call.tensor(0), order);
       }},
      {"reshape",
       [](const Arguments& call) { return reshape(call.tensor(0), call.open_lengths(1)); }},
      {"flatten",
       [](const Arguments& call) { return flatten(call.tensor(0), call.axis(1), call.axis(2)); }},
      {"unflatten",
       [](const Arguments& call) {
         const Value x = call.tensor(0);
         return reshape(x, {lengths(x, 0, call.axis(1)), list(*x.graph, call.open_lengths(2)),
                            lengths(x, call.axis(1) + 1)});
       }},
      {"unsqueeze",
       [](const Arguments& call) { return unsqueeze(call.tensor(0), {call.integer(1)}); }},
      {"select",
       [](const Arguments& call) {
         return take(call.tensor(0), call.integer(1), call.integer(2));
       }},
      {"index_select",
       [](const Arguments& call) { return take(call.tensor(0), call.integer(1), call.tensor(2)); }},
      {"slice",
       [](const Arguments& call) {
         require_usual_call(call, call.integer(4) == 1);
         return slice(call.tensor(0), call.integer(1),
                      call.has(2) ? call.open_lengths(2).front() : 0,
                      call.has(3) ? call.open_lengths(3).front() : INT32_MAX);
       }},
      {"narrow",
       [](const Arguments& call) {
         const Value count = call.open_lengths(3).front().as(*call.tensor(0).graph, at::kLong);
         return slice(call.tensor(0), call.integer(1), call.integer(2), count + call.integer(2));
       }},
      {"expand", expand_node},
      {"expand_as",
       [](const Arguments& call) { return expand(call.tensor(0), {lengths(call.tensor(1))}); }},
      {"constant_pad_nd", pad_node},
  };
  // A result is cast to its type anyway.
  for (const char* name : {"to", "contiguous"}) {
    rules[name] = [](const Arguments& call) { return call.tensor(0); };
  }
  return rules;
}

}  // namespace

const std::map<std::string, Rule>& operator_rules() {
  static const Rules rules = [] {
    Rules all = layer_rules();
    all.merge(arithmetic_rules());
    all.merge(shape_rules());
    return all;
  }();
  return rules;
}

}  // namespace fovea::onnx
