#pragma once

#include <algorithm>
#include <cstdint>

#include "fovea/base/allowance.h"
#include "fovea/train/settings.h"

namespace fovea {

/// `cache_mb` for one of `processes` on a machine. The default shrinks until all together take a
/// quarter of the memory at most; any other value is the user's word.
inline std::int64_t cache_share_mb(std::int64_t cache_mb, int processes = 1) {
  return cache_mb == MachineSettings().cache_mb
             ? std::min(cache_mb, (memory_limit() >> 20) / 4 / processes)
             : cache_mb;
}

}  // namespace fovea
