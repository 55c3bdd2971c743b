// How much arithmetic the convolutions' matrix products do, and how much the processor could.
#pragma once

#include <cstdint>

namespace fovea::kernels {

struct ConvSteps;

void count_product_flops(int64_t flops);
/// In this process so far. A multiplication and an addition count as two.
int64_t product_flops();

/// Times multiply-adds that touch no memory, on all threads. No choice of a path depends on it.
double measure_peak_gflops(const ConvSteps& steps);

}  // namespace fovea::kernels
