// What the tests of all fast paths do alike.
#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

#include <functional>
#include <string>
#include <vector>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea {

using Tensors = std::vector<at::Tensor>;

/// Calls `check` with each instruction set that this processor runs.
inline void on_each_instruction_set(const std::function<void()>& check) {
  if constexpr (kernels::kBuilt) {
    const std::string before = kernels::instruction_set();
    for (const std::string& name : kernels::instruction_sets()) {
      SCOPED_TRACE(name);
      kernels::limit_instruction_set(name);
      check();
    }
    kernels::limit_instruction_set(before);
  }
}

/// Expects the same bits from `compute` twice on one thread, and on two and five.
inline void expect_same_for_any_threads(const std::function<Tensors()>& compute) {
  if (!nn::fast_kernels()) {
    GTEST_SKIP() << "built without Highway";
  }
  const int before = at::get_num_threads();
  at::set_num_threads(1);
  const Tensors first = compute();
  for (const int threads : {1, 2, 5}) {
    at::set_num_threads(threads);
    const Tensors again = compute();
    for (size_t index = 0; index < first.size(); ++index) {
      EXPECT_TRUE(first[index].equal(again[index])) << threads << " threads, result " << index;
    }
  }
  at::set_num_threads(before);
}

/// `y`, then the gradient of each of `leaves` when y's own is `y_grad`.
inline Tensors result_and_gradients(const at::Tensor& y, const Tensors& leaves,
                                    const at::Tensor& y_grad) {
  Tensors results = torch::autograd::grad({y}, leaves, {y_grad.to(y.scalar_type())});
  results.insert(results.begin(), y.detach());
  return results;
}

/// Expects each largest error to be within `share` of the largest exact value.
inline void expect_all_close(const Tensors& ours, const Tensors& exact, double share) {
  ASSERT_EQ(ours.size(), exact.size());
  for (size_t index = 0; index < ours.size(); ++index) {
    ASSERT_EQ(ours[index].sizes(), exact[index].sizes()) << "result " << index;
    EXPECT_LE((ours[index] - exact[index]).abs().max().item<double>(),
              share * exact[index].abs().max().item<double>())
        << "result " << index;
  }
}

}  // namespace fovea
