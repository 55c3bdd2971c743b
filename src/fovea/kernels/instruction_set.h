#pragma once

#include <string>
#include <vector>

namespace fovea::kernels {

/// False in a build with FOVEA_HIGHWAY=OFF, where no function of this layer is defined. Callers put
/// their calls inside `if constexpr (kernels::kBuilt)`.
#if __has_include("fovea_highway_is_off.h")
inline constexpr bool kBuilt = false;
#else
inline constexpr bool kBuilt = true;
#endif

/// The instruction sets that are compiled in and that this processor runs, best first.
std::vector<std::string> instruction_sets();

/// The one in use: the best, unless limit_instruction_set() or the environment variable
/// FOVEA_INSTRUCTION_SET names another.
std::string instruction_set();

/// Whether that set is known to multiply 16-bit integers faster than floats on this processor.
bool gains_from_int16();

/// Makes every kernel use `name`, one of instruction_sets(). No kernel may be running.
void limit_instruction_set(const std::string& name);

/// Applies FOVEA_INSTRUCTION_SET, the first time only. For dispatch.h.
void choose_instruction_set();

}  // namespace fovea::kernels
