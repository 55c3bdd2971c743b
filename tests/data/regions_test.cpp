#include "fovea/data/transform/regions.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/data/batch/array_store.h"
#include "fovea/data/transform/axis_filter.h"

namespace fovea {
namespace {

TEST(Regions, DistancesEqualASearchOfAllPairs) {
  at::manual_seed(1);
  for (const double share : {0.01, 0.2, 0.9}) {
    const at::Tensor marked = at::rand({7, 9, 11}) < share;
    const at::Tensor steps = at::tensor({2.5, 0.7, 1.0}, at::kDouble);
    const at::Tensor all = at::ones_like(marked).nonzero() * steps;
    const at::Tensor expected = (all.unsqueeze(1) - (marked.nonzero() * steps)).norm(2, 2).amin(1);
    EXPECT_TRUE(
        at::allclose(distances_to(marked, {2.5, 0.7, 1}).flatten(), expected.to(at::kFloat)));
  }
}

TEST(Regions, ConnectedRegionsEqualLabelsSpreadUntilTheyRest) {
  at::manual_seed(2);
  const at::Tensor marked = at::rand({5, 8, 9}) < 0.35;
  const std::int64_t count = marked.numel();
  // The first voxel of a region has its highest mark.
  at::Tensor marks = (count - at::arange(count).view_as(marked)) * marked;
  for (std::int64_t turn = 0; turn < count; ++turn) {
    const at::Tensor padded = at::constant_pad_nd(marks, {1, 1, 1, 1, 1, 1});
    for (std::int64_t side = 0; side < 6; ++side) {
      marks = at::maximum(marks, VoxelBox{{1, 1, 1}, {6, 9, 10}}.of(
                                     padded.roll(side % 2 == 0 ? 1 : -1, side / 2))) *
              marked;
    }
  }
  const at::Tensor ranks = std::get<1>(at::_unique((count + 1 - marks) * marked, true, true));
  EXPECT_TRUE(at::equal(connected_regions(marked), ranks.to(at::kInt)));
}

TEST(Regions, OnlyClosedHolesAreFilled) {
  const at::Tensor solid = at::ones({3, 3, 5}, at::kBool);
  solid[1][1][4] = false;
  const at::Tensor hollow = solid.clone();
  hollow[1][1][1] = false;
  EXPECT_TRUE(at::equal(with_holes_filled(hollow), solid));
}

TEST(AxisFilter, LinearResamplingEqualsATensAlsoForLabels) {
  at::manual_seed(3);
  const at::Tensor labels = at::randint(4, {5, 9, 8}, at::kByte);
  const Index3 wanted = {7, 4, 19};
  const at::Tensor planes = at::one_hot(labels.to(at::kLong)).movedim(3, 0).to(at::kFloat);
  const at::Tensor expected = at::upsample_trilinear3d(planes.unsqueeze(0), wanted, false)[0];
  std::array<AxisTaps, 3> taps;
  at::Tensor values = planes;
  for (std::int64_t axis = 0; axis < 3; ++axis) {
    taps[axis] = resampling_taps(labels.size(axis), wanted[axis], Interpolation::linear);
    values = filter_axis(values, axis + 1, taps[axis]);
  }
  EXPECT_TRUE(at::allclose(values, expected, 0, 1e-5));
  const at::Tensor shares =
      expected.gather(0, resample_labels(labels, taps).to(at::kLong).unsqueeze(0))[0];
  EXPECT_TRUE(at::allclose(shares, expected.amax(0), 0, 1e-5));
}

TEST(ArrayStore, APartIsTheSameFromMemoryAndFromDisk) {
  at::manual_seed(4);
  const at::Tensor array = at::randn({6, 7, 9, 2});
  const at::Tensor padded = at::constant_pad_nd(array, {0, 0, 12, 12, 12, 12, 12, 12});
  for (const std::int64_t budget : {0, 1}) {
    ArrayStore store(budget);
    store.put(at::ones({1, 2, 3, 1}, at::kByte));
    const ArrayStore::Entry entry = store.put(array);
    EXPECT_EQ(store.file_bytes() > 0, budget == 0);
    for (int turn = 0; turn < 100; ++turn) {
      VoxelBox box;
      VoxelBox shifted;
      for (std::size_t axis = 0; axis < 3; ++axis) {
        box.begin[axis] = at::randint(-4, 8, {}).item<std::int64_t>();
        box.end[axis] = box.begin[axis] + at::randint(1, 11, {}).item<std::int64_t>();
        shifted.begin[axis] = box.begin[axis] + 12;
        shifted.end[axis] = box.end[axis] + 12;
      }
      ASSERT_TRUE(at::equal(store.part(entry, box), shifted.of(padded)));
    }
  }
}

}  // namespace
}  // namespace fovea
