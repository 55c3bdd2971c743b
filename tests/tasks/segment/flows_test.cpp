#include "fovea/tasks/segment/training/flows.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/base/random.h"
#include "fovea/tasks/segment/model/objects.h"

namespace fovea::segment {
namespace {

/// The share of voxels that following the true flow gives to the right object.
double recovered_share(const at::Tensor& numbers, const Spacing& spacing, std::int64_t axes) {
  const at::Tensor maps = at::cat(
      {(numbers != 0).unsqueeze(3).to(at::kFloat), object_flows(numbers, spacing, axes)}, 3);
  const at::Tensor found = split_objects(maps, spacing, 0);
  EXPECT_EQ(found.max().item<int>(), numbers.max().item<int>());
  double right = 0;
  for (int number = 1; number <= numbers.max().item<int>(); ++number) {
    const at::Tensor own = found.masked_select(numbers == number);
    right += (own == std::get<0>(own.mode())).sum().item<double>();
  }
  return right / (numbers != 0).sum().item<double>();
}

at::Tensor distances_from(const Index3& sizes, const Spacing& spacing, const Spacing& point) {
  at::Tensor squares = at::zeros({});
  for (std::size_t axis = 0; axis < 3; ++axis) {
    squares =
        squares.unsqueeze(-1) + ((at::arange(sizes[axis]) - point[axis]) * spacing[axis]).square();
  }
  return squares.sqrt();
}

TEST(Flows, LeadBackToABentObjectAndToWhatItEncloses) {
  const at::Tensor radius = distances_from({1, 70, 70}, {1, 1, 1}, {0, 34, 34});
  const at::Tensor numbers = at::where(radius < 20, 1, at::where(radius < 30, 2, 0)).to(at::kInt);
  numbers.slice(1, 28, 40).slice(2, 54).zero_();
  EXPECT_GT(recovered_share(numbers, {1, 1, 1}, 2), 0.999);
}

TEST(Flows, LeadBackToTouchingBallsInThickSlicesAndSliceBySlice) {
  for (std::int64_t seed = 0; seed < 5; ++seed) {
    Random random{Key(seed)};
    const Spacing spacing = {2, 1, 1};
    std::vector<at::Tensor> balls;
    for (const double column : {12, 26, 40}) {
      balls.push_back(distances_from({12, 30, 52}, spacing,
                                     {random.uniform(5, 6), random.uniform(12, 18), column}));
    }
    const auto [nearest, number] = at::stack(balls).min(0);
    const at::Tensor numbers = at::where(nearest < 9.5, number + 1, 0).to(at::kInt);
    EXPECT_GT(recovered_share(numbers, spacing, 3), 0.999);
    EXPECT_GT(recovered_share(numbers, spacing, 2), 0.999);
  }
}

TEST(Flows, TurnWithTheirImage) {
  const at::Tensor disc = (distances_from({1, 41, 41}, {1, 1, 1}, {0, 20, 20}) < 18).to(at::kInt);
  const at::Tensor flows = object_flows(disc, {1, 1, 1}, 2)[0];
  const Warp warp =
      Warp::rotation(70).then(Warp::mirror(SpatialAxis::y)).about(ImagePoint{20.5, 20.5});
  const at::Tensor moved = warp_image(flows, warp, {41, 41}, Sampling::nearest).movedim(2, 0);
  const at::Tensor error = turned_flows(moved.contiguous(), warp, {0, 1, 1}) - flows.movedim(2, 0);
  EXPECT_LT(error.abs().mean().item<double>(), 0.06);
}

}  // namespace
}  // namespace fovea::segment
