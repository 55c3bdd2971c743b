#include "fovea/data/transform/warp.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/base/error.h"
#include "fovea/base/random.h"

namespace fovea {
namespace {

Warp any_volume_warp(Random& random) {
  return Warp::mirror(static_cast<SpatialAxis>(random.integer(0, 2)))
      .then(Warp::rotation(random.uniform(-180, 180), SpatialAxis::x))
      .then(Warp::rotation(random.uniform(-180, 180), SpatialAxis::y))
      .then(Warp::rotation(random.uniform(-180, 180)))
      .then(
          Warp::zoom(random.uniform(0.7, 1.4), random.uniform(0.7, 1.4), random.uniform(0.7, 1.4)))
      .about({4.5, 3.5, 2.5})
      .then(Warp::shift(random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)));
}

/// By ATen's matrix inverse and grid_sample.
at::Tensor warped_by_aten(const at::Tensor& volume, const Warp& warp, at::IntArrayRef size,
                          Sampling sampling) {
  const auto row = [&](int axis) { return at::tensor(at::ArrayRef<double>(warp.matrix[axis])); };
  const auto centres = [&](int axis) { return at::arange(size[axis], at::kDouble) + 0.5; };
  const at::Tensor targets =
      at::stack(at::meshgrid({centres(0), centres(1), centres(2)}, "ij"), -1).flip(-1);
  const at::Tensor sources = (targets - at::tensor(at::ArrayRef<double>(warp.offset)))
                                 .matmul(at::stack({row(0), row(1), row(2)}).inverse().t());
  const at::Tensor grid = 2 * sources / at::tensor(volume.sizes().slice(0, 3)).flip(0) - 1;
  return at::grid_sampler(volume.to(at::kDouble).permute({3, 0, 1, 2}).unsqueeze(0),
                          grid.unsqueeze(0), sampling == Sampling::nearest ? 1 : 0, 0, false)[0]
      .permute({1, 2, 3, 0});
}

TEST(Warps, AWarpTakesAPixelWhereItsMapTakesThePoint) {
  Random random(Key(3));
  for (int trial = 0; trial < 20; ++trial) {
    const at::Tensor pixels = at::zeros({40, 30, 1});
    pixels[17][11] = 1;
    const Warp motion = Warp::rotation(random.uniform(-180, 180))
                            .about({15, 20})
                            .then(Warp::zoom(random.uniform(2, 3), random.uniform(2, 3)));
    const at::Tensor moved = warp_image(pixels, motion, {120, 90}).squeeze();
    const auto centre = [&](int other_axis) {
      const at::Tensor profile = moved.sum(other_axis) / moved.sum();
      return (profile * (at::arange(profile.size(0)) + 0.5)).sum().item<double>();
    };
    const ImagePoint expected = motion({11.5, 17.5});
    EXPECT_NEAR(centre(0), expected.x, 0.1);
    EXPECT_NEAR(centre(1), expected.y, 0.1);
    EXPECT_NEAR(motion.inverse()(expected).x, 11.5, 1e-9);
  }
}

TEST(Warps, VolumesAndMasksMoveAsByGridSample) {
  Random random(Key(4));
  for (int trial = 0; trial < 12; ++trial) {
    const int channels = 1 + trial % 3;
    const at::Tensor volume = (at::arange(5 * 7 * 9 * channels) * 37 % 251).view({5, 7, 9, -1});
    const Warp warp = any_volume_warp(random);
    const at::Tensor image =
        warp_image(volume.to(at::kFloat), warp, {6, 8, 7}, Sampling::linear, -9);
    EXPECT_GT(image.std().item<double>(), 20);
    EXPECT_TRUE(at::allclose(image.to(at::kDouble),
                             warped_by_aten(volume + 9, warp, {6, 8, 7}, Sampling::linear) - 9, 0,
                             1e-3));
    EXPECT_TRUE(
        at::equal(warp_image(volume.to(at::kByte), warp, {6, 8, 7}, Sampling::nearest),
                  warped_by_aten(volume, warp, {6, 8, 7}, Sampling::nearest).to(at::kByte)));
    const VolumePoint back = warp.inverse()(warp({1, 2, 3}));
    EXPECT_NEAR(std::hypot(back.x - 1, back.y - 2, back.z - 3), 0, 1e-12);
  }
}

TEST(Warps, QuarterTurnsAndMirrorsOfAVolumeAreATens) {
  const at::Tensor cube = at::arange(64, at::kByte).view({4, 4, 4, 1});
  const auto moved = [&](const Warp& warp) {
    return warp_image(cube, warp.about({2, 2, 2}), {4, 4, 4});
  };
  EXPECT_TRUE(at::equal(moved(Warp::rotation(90)), cube.rot90(1, {1, 2})));
  EXPECT_TRUE(at::equal(moved(Warp::rotation(90, SpatialAxis::x)), cube.rot90(1, {0, 1})));
  EXPECT_TRUE(at::equal(moved(Warp::rotation(90, SpatialAxis::y)), cube.rot90(1, {2, 0})));
  EXPECT_TRUE(at::equal(moved(Warp::mirror(SpatialAxis::x).then(Warp::rotation(90))),
                        cube.flip(2).rot90(1, {1, 2})));
  EXPECT_TRUE(at::equal(moved(Warp::mirror(SpatialAxis::z)), cube.flip(0)));
}

TEST(Warps, AFlatMapMovesEachSliceAsAnImageAndNoOtherMovesAnImage) {
  const at::Tensor volume = (at::arange(3 * 7 * 9) * 37 % 251).view({3, 7, 9, 1}).to(at::kFloat);
  const Warp flat = Warp::rotation(25).about({4, 3});
  EXPECT_TRUE(
      at::equal(warp_image(volume, flat, {3, 8, 6})[1], warp_image(volume[1], flat, {8, 6})));
  EXPECT_THROW(warp_image(volume[0], Warp::rotation(25, SpatialAxis::x), {8, 6}), Error);
  EXPECT_THROW(warp_image(volume, flat, {8, 6}), Error);
}

}  // namespace
}  // namespace fovea
