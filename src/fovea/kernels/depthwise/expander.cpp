#include "fovea/kernels/depthwise/expander.h"

#include <algorithm>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/meter.h"
#include "fovea/kernels/pointwise/pointwise.h"
#include "fovea/kernels/pointwise/tile_rows.h"

namespace fovea::kernels {

Expander::Expander(DepthwisePass& pass, const Expansion& expansion, const float* x)
    : steps_(conv_steps()),
      in_(expansion.in),
      channels_(pass.plan.shape.in),
      narrow_layout_(steps_, pass.chunk_pixels(), in_),
      wide_layout_(steps_, pass.chunk_pixels(), pass.slice_channels),
      narrow_(pass.workspace, narrow_layout_.floats),
      wide_(pass.workspace, wide_layout_.floats),
      x_(x) {
  const PanelLayout layout(steps_, in_, channels_);
  weight_ = layout.at(expansion.prepared);
  if (weight_.data == nullptr) {
    weight_.data = pass.workspace.take(layout.floats);
    prepare_pointwise_weights({.in = in_, .out = channels_}, Arithmetic::float32, expansion.weight,
                              weight_.data);
  }
  const ConvShape& shape = pass.plan.shape;
  count_product_flops(2 * shape.batch * shape.height * shape.width * in_ * channels_);
}

void Expander::expand(const Chunk& chunk, Range pixels) const {
  const Panels narrow = narrow_layout_.at(narrow_[chunk.thread]);
  copy_into_panels(x_ + pixels.begin * in_, in_, pixels.size(), in_, narrow);
  Lookahead next;
  next.add(x_ + pixels.end * in_, pixels.size() * in_);
  steps_.multiply({.a = narrow,
                   .b = weight_.from(steps_.panel, 0, chunk.channels.begin),
                   .c = wide_layout_.at(wide_[chunk.thread]),
                   .rows = pixels.size(),
                   .depth = in_,
                   .columns = chunk.channels.size(),
                   .lookaheads = {&next}});
}

void Expander::point(const Chunk& chunk, Strip& strip) const {
  const int64_t column = strip.channels.begin - chunk.channels.begin;
  const Panels wide = wide_layout_.at(wide_[chunk.thread]);
  strip.x_grad = wide.from(steps_.panel, 0, column).data + column % steps_.panel;
  strip.x = {strip.x_grad, steps_.panel};
}

ExpansionGradients::ExpansionGradients(DepthwisePass& pass, const DepthwiseBackward& gradients)
    : Expander(pass, gradients.expansion, gradients.x),
      pass_(pass),
      gradients_(gradients),
      part_layout_(steps_, in_, channels_),
      parts_(pass.workspace.take(pass.groups * part_layout_.floats)) {
  float* scaled = pass.workspace.take(channels_ * in_);
  for (int64_t at = 0; at < channels_ * in_; ++at) {
    scaled[at] = gradients.expansion.weight[at] * gradients.before.scale[at / in_];
  }
  const PanelLayout layout(steps_, channels_, in_);
  scaled_weight_ = layout.at(pass.workspace.take(layout.floats));
  copy_into_panels(scaled, in_, channels_, in_, scaled_weight_);
  const ConvShape& shape = pass.plan.shape;
  count_product_flops((gradients.expansion_grad != nullptr ? 4 : 2) * shape.batch * shape.height *
                      shape.width * in_ * channels_);
}

void ExpansionGradients::take(const Chunk& chunk, Range pixels) const {
  const Panels narrow = narrow_layout_.at(narrow_[chunk.thread]);
  const Panels wide = wide_layout_.at(wide_[chunk.thread]);
  if (gradients_.expansion_grad != nullptr) {
    float* part = parts_ + chunk.group * part_layout_.floats;
    if (chunk.starts_task) {
      std::fill_n(part, part_layout_.floats, 0.F);
    }
    steps_.multiply_transposed({.a = narrow,
                                .b = wide,
                                .c = part_layout_.at(part),
                                .rows = in_,
                                .depth = pixels.size(),
                                .columns = channels_,
                                .accumulate = true});
  }
  Lookahead target;
  target.add(gradients_.x_grad + pixels.begin * in_, pixels.size() * in_);
  if (gradients_.addend != nullptr) {
    target.add(gradients_.addend + pixels.begin * in_, pixels.size() * in_);
  }
  steps_.multiply({.a = wide,
                   .b = scaled_weight_,
                   .c = narrow,
                   .rows = pixels.size(),
                   .depth = channels_,
                   .columns = in_,
                   .lookaheads = {&target}});
  const ConvShape& shape = gradients_.shape;
  steps_.unpack_pixels(
      narrow, each_pixel(shape.height, shape.width), pixels, {0, in_},
      {.data = gradients_.x_grad, .channels = in_, .epilogue = {.residual = gradients_.addend}});
}

void ExpansionGradients::finish() {
  if (gradients_.expansion_grad == nullptr) {
    return;
  }
  const Panels sums = part_layout_.at(pass_.workspace.take(part_layout_.floats));
  add_parts(parts_, 1, pass_.groups, part_layout_.floats, 1, sums.data);
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const float* column = sums.from(steps_.panel, 0, channel).data + channel % steps_.panel;
    for (int64_t input = 0; input < in_; ++input) {
      gradients_.expansion_grad[channel * in_ + input] =
          gradients_.before.scale[channel] * column[input * steps_.panel];
    }
  }
}

}  // namespace fovea::kernels
