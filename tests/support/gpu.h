#pragma once

#include <ATen/Context.h>
#include <gtest/gtest.h>

#include "fovea/train/machine.h"

#define SKIP_WITHOUT_GPU()                  \
  if (!at::hasCUDA()) {                     \
    GTEST_SKIP() << "LibTorch sees no GPU"; \
  }

namespace fovea {

inline Machine gpu_machine(const std::string& precision = "fp32") {
  return set_up_machine({.device = "cuda", .precision = precision, .threads = 2, .workers = 2});
}

}  // namespace fovea
