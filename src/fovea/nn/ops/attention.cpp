#include "fovea/nn/ops/attention.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <cmath>

#include "fovea/kernels/attention/attention.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// With the strides that kernels::HeadTokens asks for.
at::Tensor as_head_tokens(const at::Tensor& x) {
  const bool fits = x.stride(3) == 1 && x.stride(2) > 0 && x.stride(2) % x.size(3) == 0;
  return fits ? x : x.clone(at::MemoryFormat::Contiguous);
}

kernels::HeadTokens head_tokens(const at::Tensor& x) {
  return {x.data_ptr<float>(), x.stride(0), x.stride(1), x.stride(2)};
}

at::Tensor empty_head_tokens(const at::Tensor& like) {
  return at::empty_permuted(like.sizes(), {0, 2, 1, 3}, at::kFloat);
}

[[maybe_unused]] kernels::Attention kernel_attention(const at::Tensor& query, const at::Tensor& key,
                                                     const at::Tensor& value) {
  return {{query.size(0), query.size(1), query.size(2), key.size(2), query.size(3)},
          head_tokens(query),
          head_tokens(key),
          head_tokens(value)};
}

at::Tensor attention_by_products(const at::Tensor& query, const at::Tensor& key,
                                 const at::Tensor& value) {
  const at::Tensor scaled = query / std::sqrt(static_cast<double>(query.size(-1)));
  return at::matmul(at::softmax(at::matmul(scaled, key.transpose(-1, -2)), -1), value);
}

struct AttentionFunction : torch::autograd::Function<AttentionFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& query,
                            const at::Tensor& key, const at::Tensor& value) {
    at::Tensor y = empty_head_tokens(query);
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      kernels::attention_forward(kernel_attention(query, key, value), y.data_ptr<float>());
    }
    context->save_for_backward({query, key, value});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const variable_list saved = context->get_saved_variables();
    if (needs_aten_gradients(incoming[0])) {
      return aten_gradients(saved, incoming[0], [](const Tensors& in) {
        return attention_by_products(in[0], in[1], in[2]);
      });
    }
    const at::Tensor y_grad = as_head_tokens(incoming[0]);
    variable_list gradients = {empty_head_tokens(saved[0]), empty_head_tokens(saved[1]),
                               empty_head_tokens(saved[2])};
    if constexpr (kernels::kBuilt) {
      kernels::attention_backward(kernel_attention(saved[0], saved[1], saved[2]),
                                  head_tokens(y_grad),
                                  {floats_or_null(gradients[0]), floats_or_null(gradients[1]),
                                   floats_or_null(gradients[2])});
    }
    return gradients;
  }
};

/// Shapes that broadcast, or that do not fit, go to ATen.
bool fast_attention_takes(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value) {
  return fast_kernels_take(query) && fast_kernels_take(key) && fast_kernels_take(value) &&
         query.dim() == 4 && key.dim() == 4 && key.sizes() == value.sizes() &&
         key.size(0) == query.size(0) && key.size(1) == query.size(1) &&
         key.size(3) == query.size(3);
}

}  // namespace

at::Tensor attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value) {
  if (fast_attention_takes(query, key, value)) {
    return AttentionFunction::apply(as_head_tokens(query), as_head_tokens(key),
                                    as_head_tokens(value));
  }
  if (query.is_cpu()) {
    return at::scaled_dot_product_attention(query, key, value);
  }
  // A GPU's fused attention gains little on few tokens, and does not repeat exactly.
  return attention_by_products(query, key, value);
}

}  // namespace fovea::nn
