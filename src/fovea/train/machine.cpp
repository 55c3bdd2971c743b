#include "fovea/train/machine.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/autocast_mode.h>
#include <ATen/detail/CUDAHooksInterface.h>

#include <algorithm>

#include "fovea/base/allowance.h"
#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/nn/memory/memory.h"
#include "fovea/train/cache_share.h"
#include "fovea/train/device/cuda_graphs.h"

namespace fovea {
namespace {

at::Device choose_device(const std::string& name) {
  const int gpus = at::hasCUDA() ? at::detail::getCUDAHooks().deviceCount() : 0;
  if (name == "cpu" || (name == "auto" && gpus == 0)) {
    return at::kCPU;
  }
  std::optional<std::int64_t> index;
  if (name == "auto" || name == "cuda") {
    index = 0;
  } else if (name.starts_with("cuda:")) {
    index = parse_integer(name.substr(name.find(':') + 1));
  }
  if (!index || *index < 0) {
    throw InputError("--device: '{}' is not one of auto, cpu, cuda, cuda:N", name);
  }
  if (*index >= gpus) {
    throw InputError("--device: there is no '{}'; this build of LibTorch sees {} GPUs", name, gpus);
  }
  return {at::kCUDA, static_cast<at::DeviceIndex>(*index)};
}

at::ScalarType choose_precision(const std::string& name, at::Device device) {
  if (device.is_cuda() && (name == "auto" || name == "mixed")) {
    return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8() ? at::kBFloat16
                                                                               : at::kHalf;
  }
  return name == "bf16" ? at::kBFloat16 : name == "fp16" ? at::kHalf : at::kFloat;
}

kernels::Arithmetic choose_arithmetic(const std::string& name, at::Device device) {
  const bool rounds = name == "mixed" || (name == "auto" && nn::gains_from_int16());
  return device.is_cpu() && rounds ? kernels::Arithmetic::int16 : kernels::Arithmetic::float32;
}

void warn_of_slow_precision(const Machine& machine) {
  if (machine.device.is_cpu() && machine.precision != at::kFloat && nn::fast_kernels()) {
    log_warning(
        fmt::format("--precision {} leaves Fovea's own kernels for LibTorch's, and on most "
                    "processors is slower "
                    "than fp32; --precision auto takes the fastest of Fovea's",
                    precision_name(machine)));
  } else if (machine.arithmetic == kernels::Arithmetic::int16 && !nn::gains_from_int16()) {
    log_warning(
        nn::fast_kernels()
            ? fmt::format("--precision mixed may be slower than fp32 with {}",
                          nn::instruction_set())
            : "--precision mixed gains nothing without the fast kernels, and computes as fp32");
  }
}

// The same algorithms in every start, so that a run on a GPU resumes exactly too.
void make_gpu_repeatable() {
  at::Context& context = at::globalContext();
  context.setBenchmarkCuDNN(false);
  context.setDeterministicAlgorithms(true, /*warn_only=*/true);
  context.setDeterministicFillUninitializedMemory(false);
  // Whoever asks a GPU for fp32 wants its precision, and TF32 has that of fp16.
  context.setAllowTF32CuDNN(false);
}

}  // namespace

Machine set_up_machine(const MachineSettings& settings) {
  Machine machine{.device = choose_device(settings.device)};
  machine.precision = choose_precision(settings.precision, machine.device);
  machine.threads = settings.threads.value_or(default_threads());
  const int suitable_workers =
      machine.device.is_cpu() ? (machine.threads + 3) / 4 : std::min(machine.threads, 8);
  machine.workers = settings.workers.value_or(suitable_workers);
  machine.cache_mb = cache_share_mb(settings.cache_mb);
  if (machine.device.is_cuda()) {
    machine.runs_ahead = true;
    machine.replays_steps =
        settings.kernels == "fast" && CudaGraphs::are_built() && process_group() == nullptr;
    at::accelerator::setDeviceIndex(machine.device.index());
    make_gpu_repeatable();
  }

  at::set_num_threads(machine.threads);
  nn::set_fast_kernels(settings.kernels == "fast");
  nn::keep_freed_memory();
  machine.arithmetic = choose_arithmetic(settings.precision, machine.device);
  warn_of_slow_precision(machine);
  return machine;
}

Machine for_scoring(Machine machine) {
  machine.arithmetic = kernels::Arithmetic::float32;
  return machine;
}

std::string precision_name(const Machine& machine) {
  if (machine.arithmetic == kernels::Arithmetic::int16) {
    return "mixed";
  }
  return machine.precision == at::kBFloat16 ? "bf16"
         : machine.precision == at::kHalf   ? "fp16"
                                            : "fp32";
}

std::string describe(const Machine& machine) {
  const std::string cache = machine.cache_mb == MachineSettings().cache_mb
                                ? ""
                                : fmt::format(", cache {} MB", machine.cache_mb);
  if (machine.device.is_cuda()) {
    return fmt::format("{}, {}, threads {}, workers {}{}, {}", machine.device.str(),
                       precision_name(machine), machine.threads, machine.workers, cache,
                       machine.replays_steps ? "CUDA graphs" : "no CUDA graphs");
  }
  const bool fast = machine.precision == at::kFloat && nn::fast_kernels();
  return fmt::format("{} ({}), {}, threads {}, workers {}{}, {}", machine.device.str(),
                     processor_name(), precision_name(machine), machine.threads, machine.workers,
                     cache,
                     fast ? "fast kernels for " + nn::instruction_set() : "reference kernels");
}

Autocast::Autocast(const Machine& machine)
    : device_(machine.device.type()),
      was_enabled_(at::autocast::is_autocast_enabled(device_)),
      previous_type_(at::autocast::get_autocast_dtype(device_)),
      arithmetic_(machine.arithmetic) {
  if (machine.precision != at::kFloat) {
    at::autocast::set_autocast_dtype(device_, machine.precision);
    at::autocast::set_autocast_enabled(device_, true);
  }
}

Autocast::~Autocast() {
  at::autocast::set_autocast_enabled(device_, was_enabled_);
  at::autocast::set_autocast_dtype(device_, previous_type_);
  // The cached 16-bit weights would outlive the optimiser's next step.
  at::autocast::clear_cache();
}

Fields widen(const Fields& fields) {
  Fields wide;
  for (const auto& [name, tensor] : fields) {
    wide.set(name, tensor.is_floating_point() && tensor.element_size() == 2 ? tensor.to(at::kFloat)
                                                                            : tensor);
  }
  return wide;
}

}  // namespace fovea
