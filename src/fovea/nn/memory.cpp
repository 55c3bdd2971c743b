#include "fovea/nn/memory.h"

#include <malloc.h>

namespace fovea::nn {

void keep_freed_memory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
}

}  // namespace fovea::nn
