#include "fovea/kernels/streaming.h"

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {

bool is_worth_streaming(int64_t pixels, int64_t channels) {
  constexpr int64_t kCachedFloatsPerThread = 128 << 10;
  return conv_steps().panel == 2 * kLineFloats && channels % kLineFloats == 0 &&
         pixels * channels >= kCachedFloatsPerThread * thread_count();
}

}  // namespace fovea::kernels
