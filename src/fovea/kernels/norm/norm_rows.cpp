#include "fovea/kernels/norm/norm_rows.h"

#include "fovea/kernels/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/norm/norm_rows.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/activation-inl.h"
#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

void sum_deviations(const float* x, int64_t rows, int64_t channels, float* sums) {
  float* squares = sums + channels;
  for (int64_t at = channels; at < rows * channels; at += channels) {
    for_channel_runs(channels, [=](auto run) HWY_ATTR {
      const Channels deviation = hn::Sub(run.load(x + at), run.load(x));
      run.store(hn::Add(run.load(sums), deviation), sums);
      run.store(hn::MulAdd(deviation, deviation, run.load(squares)), squares);
    });
  }
}

HWY_FLATTEN void normalize(ChannelAffine affine, const float* x, const float* residual,
                           int64_t rows, float* y) {
  for (int64_t at = 0; at < rows * affine.channels; at += affine.channels) {
    for_channel_runs(affine.channels, [=](auto run) HWY_ATTR {
      const Channels centred = hn::Sub(run.load(x + at), run.load(affine.mean));
      Channels z = hn::MulAdd(centred, run.load(affine.scale), run.load(affine.bias));
      if (residual != nullptr) {
        z = hn::Add(z, run.load(residual + at));
      }
      run.store(activated(affine.activation, z), y + at);
    });
  }
}

HWY_FLATTEN void sum_gradients(ChannelAffine affine, const float* x, const float* y,
                               const float* dy, int64_t rows, float* g, float* sums) {
  float* products = sums + affine.channels;
  for (int64_t at = 0; at < rows * affine.channels; at += affine.channels) {
    for_channel_runs(affine.channels, [=](auto run) HWY_ATTR {
      const Channels centred = hn::Sub(run.load(x + at), run.load(affine.mean));
      const Channels z = y != nullptr
                             ? run.load(y + at)
                             : hn::MulAdd(centred, run.load(affine.scale), run.load(affine.bias));
      const Channels gradient = before_activation(affine.activation, z, run.load(dy + at));
      if (g != nullptr) {
        run.store(gradient, g + at);
      }
      run.store(hn::Add(run.load(sums), gradient), sums);
      run.store(hn::MulAdd(gradient, centred, run.load(products)), products);
    });
  }
}

HWY_FLATTEN void input_gradients(ChannelAffine affine, const float* slope, const float* offset,
                                 const float* x, const float* dy, int64_t rows, float* dx) {
  for (int64_t at = 0; at < rows * affine.channels; at += affine.channels) {
    for_channel_runs(affine.channels, [=](auto run) HWY_ATTR {
      const Channels scale = run.load(affine.scale);
      const Channels centred = hn::Sub(run.load(x + at), run.load(affine.mean));
      const Channels z = hn::MulAdd(centred, scale, run.load(affine.bias));
      const Channels gradient = before_activation(affine.activation, z, run.load(dy + at));
      const Channels correction = hn::MulAdd(centred, run.load(slope), run.load(offset));
      run.store(hn::MulAdd(gradient, scale, correction), dx + at);
    });
  }
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(sum_deviations);
HWY_EXPORT(normalize);
HWY_EXPORT(sum_gradients);
HWY_EXPORT(input_gradients);

void sum_deviation_rows(const float* x, int64_t rows, int64_t channels, float* sums) {
  FOVEA_DISPATCH(sum_deviations)(x, rows, channels, sums);
}

void normalize_rows(ChannelAffine affine, const float* x, const float* residual, int64_t rows,
                    float* y) {
  FOVEA_DISPATCH(normalize)(affine, x, residual, rows, y);
}

void sum_gradient_rows(ChannelAffine affine, const float* x, const float* y, const float* dy,
                       int64_t rows, float* g, float* sums) {
  FOVEA_DISPATCH(sum_gradients)(affine, x, y, dy, rows, g, sums);
}

void input_gradient_rows(ChannelAffine affine, const float* slope, const float* offset,
                         const float* x, const float* dy, int64_t rows, float* dx) {
  FOVEA_DISPATCH(input_gradients)(affine, slope, offset, x, dy, rows, dx);
}

}  // namespace fovea::kernels
#endif
