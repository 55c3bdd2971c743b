#include "fovea/kernels/conv/meter.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "fovea/base/timer.h"
#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

std::atomic<int64_t> flops_so_far = 0;

}  // namespace

void count_product_flops(int64_t flops) { flops_so_far += flops; }
int64_t product_flops() { return flops_so_far; }

double measure_peak_gflops(const ConvSteps& steps) {
  constexpr int64_t kTaskRounds = 50'000;
  std::array<double, 15> rates = {};
  for (double& rate : rates) {
    std::atomic<int64_t> flops = 0;
    const Timer timer;
    run_tasks(int64_t{64} * thread_count(), [&](int64_t, int) {
      std::array<float, kLineFloats> values = {};
      flops += steps.multiply_in_registers(kTaskRounds, values.data());
    });
    rate = static_cast<double>(flops) / timer.seconds() / 1e9;
  }
  std::ranges::sort(rates);
  return rates[rates.size() / 2];
}

}  // namespace fovea::kernels
