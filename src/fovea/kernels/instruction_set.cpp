#include "fovea/kernels/dispatch.h"
// dispatch.h selects the targets, so it comes first.
#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "fovea/base/error.h"

namespace fovea::kernels {
namespace {

std::atomic<int64_t> target_in_use = 0;

const std::vector<int64_t>& runnable_targets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

std::string target_name(int64_t target) {
  return target == HWY_AVX3 ? "AVX-512" : hwy::TargetName(target);
}

void use_target(const std::string& name) {
  for (const int64_t target : runnable_targets()) {
    if (target_name(target) == name) {
      hwy::GetChosenTarget().Update(target);
      target_in_use = target;
      return;
    }
  }
  throw InputError("FOVEA_INSTRUCTION_SET: found '{}', expected one that this processor runs: {}",
                   name, fmt::join(instruction_sets(), ", "));
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  names.reserve(runnable_targets().size());
  for (const int64_t target : runnable_targets()) {
    names.push_back(target_name(target));
  }
  return names;
}

void choose_instruction_set() {
  if (target_in_use != 0) {
    return;
  }
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const char* wanted = std::getenv("FOVEA_INSTRUCTION_SET");
  use_target(wanted != nullptr && *wanted != '\0' ? wanted : instruction_sets().front());
}

std::string instruction_set() {
  choose_instruction_set();
  return target_name(target_in_use);
}

bool gains_from_int16() {
  choose_instruction_set();
#if HWY_ARCH_X86
  // Without VNNI, the two instructions for a pair share the two ports of AVX-512.
  return target_in_use == HWY_AVX2 ||
         (target_in_use == HWY_AVX3 && __builtin_cpu_supports("avx512vnni"));
#else
  return false;
#endif
}

void limit_instruction_set(const std::string& name) { use_target(name); }

}  // namespace fovea::kernels
