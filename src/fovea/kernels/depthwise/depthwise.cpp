#include "fovea/kernels/depthwise/depthwise.h"

#include <algorithm>
#include <optional>

#include "fovea/kernels/depthwise/expander.h"
#include "fovea/kernels/depthwise/pass.h"
#include "fovea/kernels/norm/norm_parts.h"
#include "fovea/kernels/streaming.h"

namespace fovea::kernels {
namespace {

/// `sums` is [bands, vectors, 3, lanes].
void finish_moments(const DepthwisePass& cut, const float* sums, const DepthwiseForward& pass) {
  const int64_t channels = pass.shape.in;
  const int64_t bands = pass.shape.batch * cut.bands;
  const int64_t samples = pass.per_image ? pass.shape.batch : 1;
  const int64_t rows = pass.shape.batch * cut.plan.out_height * cut.plan.out_width / samples;
  BlockMoments moments({samples, rows, channels, channels}, bands);
  for (int64_t band = 0; band < bands; ++band) {
    float* own = moments.sums_of(band, cut.rows_of(band).size() * cut.plan.out_width);
    for (int64_t first = 0; first < channels; first += cut.lanes) {
      for (int64_t sum = 0; sum < 3; ++sum, sums += cut.lanes) {
        std::copy_n(sums, std::min(cut.lanes, channels - first), own + sum * channels + first);
      }
    }
  }
  moments.finish(pass.mean, pass.variance);
}

}  // namespace

void depthwise_forward(const DepthwiseForward& pass) {
  DepthwisePass cut(pass.shape, pass.weight, /*backward=*/false);
  const int64_t channels = pass.shape.in;
  const int64_t strip_sums = 3 * cut.lanes;
  float* sums = cut.workspace.take(pass.shape.batch * cut.bands * cut.vectors * strip_sums);
  std::optional<Expander> expander;
  if (pass.expansion.weight != nullptr) {
    expander.emplace(cut, pass.expansion, pass.x);
  }
  const float* wide = expander ? nullptr : pass.x;
  const bool streams = is_streamed(pass.y, pass.shape.out_pixels(), channels);
  cut.for_chunks([&](const Chunk& chunk, Strip& strip) {
    strip.streams = streams;
    const Range pixels = cut.input_pixels(strip, chunk.fresh);
    strip.ahead[0] = cut.ahead(chunk, wide, pixels.end * channels);
    strip.ahead[1] =
        cut.ahead(chunk, streams ? nullptr : pass.y, cut.result_offset(strip, strip.rows.end));
    if (expander) {
      expander->expand(chunk, pixels);
    }
    cut.for_strips(chunk, strip, [&](int64_t vector) {
      if (expander) {
        expander->point(chunk, strip);
      } else {
        strip.x = {wide + pixels.begin * channels + strip.channels.begin, channels};
      }
      strip.sums = sums + (chunk.band * cut.vectors + vector) * strip_sums;
      if (strip.rows.begin == strip.band.begin) {
        std::fill_n(strip.sums, strip_sums, 0.F);
      }
      forward_strip(cut.plan, pass, strip);
    });
  });
  if (pass.mean != nullptr) {
    finish_moments(cut, sums, pass);
  }
}

void depthwise_backward(const DepthwiseBackward& pass) {
  // The narrow gradient is a sum over all channels.
  const bool expands = pass.expansion.weight != nullptr;
  DepthwisePass cut(pass.shape, pass.weight, /*backward=*/true, /*sliced=*/!expands);
  const int64_t channels = pass.shape.in;
  const int64_t strip_sums = (cut.taps + 3) * cut.lanes;
  const int64_t group_sums = cut.vectors * strip_sums;
  float* parts = cut.workspace.take(cut.groups * group_sums);
  std::optional<ExpansionGradients> expander;
  if (expands) {
    expander.emplace(cut, pass);
  }
  const float* wide = expands ? nullptr : pass.x;
  float* wide_grad = expands ? nullptr : pass.x_grad;
  const bool streams = is_streamed(wide_grad, pass.shape.pixels(), channels);
  cut.for_chunks([&](const Chunk& chunk, Strip& strip) {
    strip.streams = streams;
    const Range pixels = cut.input_pixels(strip, strip.rows);
    const int64_t next = pixels.end * channels;
    const int64_t next_result = cut.result_offset(strip, chunk.fresh.end);
    strip.ahead = {cut.ahead(chunk, wide, next), cut.ahead(chunk, pass.after.y, next_result),
                   cut.ahead(chunk, pass.y_grad, next_result),
                   cut.ahead(chunk, streams ? nullptr : wide_grad, next)};
    if (expands) {
      expander->expand(chunk, pixels);
    }
    cut.for_strips(chunk, strip, [&](int64_t vector) {
      if (expands) {
        expander->point(chunk, strip);
      } else {
        const int64_t offset = pixels.begin * channels + strip.channels.begin;
        strip.x = {wide + offset, channels};
        strip.x_grad = wide_grad == nullptr ? nullptr : wide_grad + offset;
      }
      strip.sums = parts + chunk.group * group_sums + vector * strip_sums;
      if (chunk.starts_task) {
        std::fill_n(strip.sums, strip_sums, 0.F);
      }
      backward_strip(cut.plan, pass, strip);
    });
    if (expands) {
      expander->take(chunk, pixels);
    }
  });
  if (expands) {
    expander->finish();
  }

  float* sums = cut.workspace.take(group_sums);
  add_parts(parts, 1, cut.groups, group_sums, 1, sums);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float* own = sums + cut.lane_of(channel, cut.taps + 3);
    for (int64_t tap = 0; pass.weight_grad != nullptr && tap < cut.taps; ++tap) {
      pass.weight_grad[channel * cut.taps + tap] = own[tap * cut.lanes];
    }
    if (pass.bias_grad != nullptr) {
      pass.bias_grad[channel] = own[cut.taps * cut.lanes];
    }
    for (int64_t sum = 0; pass.before_sums != nullptr && sum < 2; ++sum) {
      pass.before_sums[sum * channels + channel] = own[(cut.taps + 1 + sum) * cut.lanes];
    }
  }
}

}  // namespace fovea::kernels
