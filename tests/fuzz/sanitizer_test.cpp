// Memory that Fovea manages itself must not hide a fault from the sanitizer.
#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/base/poison.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/nn/memory/memory.h"
#include "support/helpers.h"

namespace fovea {
namespace {

bool is_poisoned([[maybe_unused]] const void* address) {
#ifdef FOVEA_HAS_ASAN
  return __asan_address_is_poisoned(address) != 0;
#else
  return false;
#endif
}

class AddressSanitizer : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!kHasAddressSanitizer) {
      GTEST_SKIP() << "needs `make sanitize`";
    }
  }
};

TEST_F(AddressSanitizer, SeesTheEndAndTheReleaseOfALargeTensor) {
  nn::keep_freed_memory();
  at::Tensor tensor = at::empty({1 << 20});
  const float* values = tensor.data_ptr<float>();
  EXPECT_FALSE(is_poisoned(values + tensor.numel() - 1));
  EXPECT_TRUE(is_poisoned(values + tensor.numel()));
  tensor.reset();
  EXPECT_TRUE(is_poisoned(values));
}

TEST_F(AddressSanitizer, SeesTheEndOfEachPieceOfAWorkspace) {
  kernels::Workspace workspace;
  const float* piece = workspace.take(32);
  const kernels::PerThread parts(workspace, 32);
  for (const float* start : {piece, static_cast<const float*>(parts[0])}) {
    EXPECT_FALSE(is_poisoned(start + 31));
    EXPECT_TRUE(is_poisoned(start + 32));
  }
}

TEST_F(AddressSanitizer, SeesTheEndOfAMappedFile) {
  const ScratchFolder scratch;
  write_file(scratch / "file", "abc");
  const MappedFile file(scratch / "file");
  EXPECT_FALSE(is_poisoned(file.bytes().data() + 2));
  EXPECT_TRUE(is_poisoned(file.bytes().data() + 3));
}

}  // namespace
}  // namespace fovea
