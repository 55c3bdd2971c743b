// softmax(query key^T / sqrt(width)) value. A thread holds the scores of one block of queries at a
// time, and the backward pass computes them again. Results do not depend on the threads.
#pragma once

#include <cstdint>

namespace fovea::kernels {

struct AttentionShape {
  int64_t samples = 0;
  int64_t heads = 0;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t width = 0;
};

/// [samples, heads, tokens, width]. The stride of tokens is a positive multiple of the width.
struct HeadTokens {
  const float* data = nullptr;
  int64_t sample_stride = 0;
  int64_t head_stride = 0;
  int64_t token_stride = 0;
};

struct Attention {
  AttentionShape shape;
  HeadTokens query;
  HeadTokens key;
  HeadTokens value;
};

/// The result, here, and the gradients, below, are dense [samples, tokens, heads, width].
void attention_forward(const Attention& attention, float* y);

struct AttentionGradients {
  float* query = nullptr;
  float* key = nullptr;
  float* value = nullptr;
};

void attention_backward(const Attention& attention, const HeadTokens& y_grad,
                        const AttentionGradients& gradients);

}  // namespace fovea::kernels
