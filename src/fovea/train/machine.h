#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>

#include "fovea/data/sample.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/train/settings.h"

namespace fovea {

/// MachineSettings with every "auto" decided.
struct Machine {
  at::Device device = at::kCPU;
  /// Float, BFloat16 or Half: the type that the forward pass computes in.
  at::ScalarType precision = at::kFloat;
  int threads = 1;
  int workers = 0;
  std::int64_t cache_mb = 2048;
  /// The device decides whether a step is skipped, and the host reads the result one step later.
  bool runs_ahead = false;
  /// With `runs_ahead` on a GPU: see Task::repeats_its_operations().
  bool replays_steps = false;
  /// Of the products in the CPU's fast kernels, whose tensors are float32 either way.
  kernels::Arithmetic arithmetic = kernels::Arithmetic::float32;
};

/// Decides what is left open, and sets this process's threads, kernels and allocator to match.
Machine set_up_machine(const MachineSettings& settings);
/// The machine on which a run scores its model: in float32 where it trains with 16-bit products.
Machine for_scoring(Machine machine);
/// "fp32", "mixed", "bf16" or "fp16".
std::string precision_name(const Machine& machine);
std::string describe(const Machine& machine);

/// While one lives, operations on this thread run in the machine's precision.
class Autocast {
 public:
  explicit Autocast(const Machine& machine);
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast();

 private:
  at::DeviceType device_;
  bool was_enabled_;
  at::ScalarType previous_type_;
  nn::ArithmeticGuard arithmetic_;
};

/// The same fields with 16-bit floats widened to float32.
Fields widen(const Fields& fields);

}  // namespace fovea
