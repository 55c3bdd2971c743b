#include "fovea/infer/slices.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

namespace fovea::infer {
namespace {

TEST(Slices, AnyBlocksEqualBlendingAndResamplingTheWhole) {
  at::manual_seed(0);
  const at::Tensor input = at::randn({2, 9, 37, 30});
  // It sees its whole window, as a network with instance norms does.
  const DenseModel model = [](const at::Tensor& window) {
    return at::cat({window - window.mean(), window[0].cumsum(1).unsqueeze(0)});
  };
  for (const Index3& wanted : {Index3{9, 37, 30}, Index3{20, 17, 41}, Index3{2, 50, 3}}) {
    SliceRequest request{.tiling = {{4, 8, 8}, {2, 4, 4}, 1, Seam::blend}, .channels = 3};
    for (std::int64_t axis = 0; axis < 3; ++axis) {
      request.taps[axis] =
          resampling_taps(input.size(axis + 1), wanted[axis], Interpolation::linear);
    }
    const at::Tensor expected =
        at::upsample_trilinear3d(tiled(model, request.tiling)(input).unsqueeze(0), wanted, false)[0]
            .movedim(0, 3);
    for (const std::int64_t most_floats : {1 << 30, 5000}) {
      request.most_floats = most_floats;
      const at::Tensor found = at::zeros_like(expected);
      run_by_slices(model, request, input, [&](const VoxelBox& box, const at::Tensor& values) {
        box.of(found).add_(values);
      });
      EXPECT_TRUE(at::allclose(found, expected, 0, 1e-4))
          << wanted[0] << " slices in " << most_floats;
    }
  }
}

}  // namespace
}  // namespace fovea::infer
