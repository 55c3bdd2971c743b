#include "fovea/train/device/gpu_facts.h"

#include <c10/core/CachingDeviceAllocator.h>
#include <fmt/format.h>

#if __has_include("fovea_has_cuda.h")
#include <c10/cuda/CUDAException.h>
#endif

namespace fovea {

double peak_reserved_mb(at::Device gpu) {
  const auto statistics = c10::getDeviceAllocator(gpu.type())->getDeviceStats(gpu.index());
  return static_cast<double>(statistics.reserved_bytes.front().peak) / (1 << 20);
}

std::string gpu_identity([[maybe_unused]] int gpu) {
  std::string identity;
#if __has_include("fovea_has_cuda.h")
  cudaDeviceProp properties{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, gpu));
  for (const char byte : properties.uuid.bytes) {
    identity += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
#endif
  return identity;
}

}  // namespace fovea
