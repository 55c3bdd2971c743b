#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/base/random.h"
#include "fovea/infer/symmetries.h"
#include "fovea/infer/tiling.h"
#include "fovea/infer/windows.h"

namespace fovea::infer {
namespace {

using Lengths = std::vector<std::int64_t>;

/// [2, ...] to [3, ...] at `scale` times the size. It reaches 2 pixels, and has no symmetry.
DenseModel random_convolution(std::int64_t axes, std::int64_t scale) {
  Lengths shape(axes + 2, 5);
  shape[0] = 3;
  shape[1] = 2;
  return [=, kernel = at::randn(shape, at::kDouble)](const at::Tensor& input) {
    const Lengths ones(axes, 1);
    at::Tensor output = at::convolution(input.unsqueeze(0), kernel, {}, ones, Lengths(axes, 2),
                                        ones, false, Lengths(axes, 0), 1)[0];
    for (std::int64_t axis = 1; axis <= axes; ++axis) {
      output = output.repeat_interleave(scale, axis);
    }
    return output;
  };
}

at::Tensor random_input(Lengths lengths) {
  lengths.insert(lengths.begin(), 2);
  return at::randn(lengths, at::kDouble);
}

struct Trial {
  Lengths lengths;
  Tiling tiling;
};

Trial random_trial(Random& random, std::int64_t axes, Seam seam, std::int64_t least_overlap) {
  Trial trial{.tiling = {.scale = random.integer(1, 4), .seam = seam}};
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    trial.lengths.push_back(random.integer(1, axes == 3 ? 14 : 30));
    trial.tiling.overlap.push_back(least_overlap + random.integer(0, 4));
    trial.tiling.size.push_back(trial.tiling.overlap.back() + random.integer(2, 7));
  }
  return trial;
}

/// The textbook form: one weighted sum over whole windows, divided by the sum of the weights.
at::Tensor blended_plainly(const DenseModel& model, const Tiling& tiling, const at::Tensor& input) {
  const std::int64_t axes = std::ssize(tiling.size);
  std::vector<Region> windows = {{}};
  at::Tensor squares = at::zeros({}, at::kDouble);
  Lengths shape = {3};
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    const std::int64_t size = tiling.size[axis];
    std::vector<Region> longer;
    for (const Region& window : windows) {
      for (const auto origin :
           even_window_origins(input.size(axis + 1), size, tiling.overlap[axis])) {
        longer.push_back(window);
        longer.back().push_back({origin, origin + size});
      }
    }
    windows = longer;
    const std::int64_t side = size * tiling.scale;
    const at::Tensor centres = (at::arange(side, at::kDouble) - (side / 2)) / side;
    squares = squares.unsqueeze(-1) + centres.square();
    shape.push_back(input.size(axis + 1) * tiling.scale);
  }
  const at::Tensor weights = (-squares * 32).exp();
  const at::Tensor sum = at::zeros(shape, at::kDouble);
  const at::Tensor total = at::zeros_like(sum);
  for (Region& window : windows) {
    const at::Tensor output = model(part_of(input, window));
    for (Span& span : window) {
      span = {span.begin * tiling.scale, span.end * tiling.scale};
    }
    part_of(sum, window).add_(output * weights);
    part_of(total, window).add_(weights);
  }
  return sum / total;
}

TEST(Windows, TheLastMovesBackToTheEdge) {
  EXPECT_EQ(window_origins(2751, 600, 100), (Lengths{0, 500, 1000, 1500, 2000, 2151}));
  EXPECT_EQ(window_origins(1100, 600, 100), (Lengths{0, 500}));
  EXPECT_EQ(window_origins(601, 600, 100), (Lengths{0, 1}));
  EXPECT_EQ(window_origins(600, 600, 100), Lengths{0});
  EXPECT_EQ(window_origins(17, 600, 100), Lengths{0});
  EXPECT_ANY_THROW(window_origins(17, 5, 5));
}

TEST(Tiled, CroppingEqualsAWholePassWhereTheOverlapCoversTheReach) {
  Random random(Key(1));
  for (int round = 0; round < 45; ++round) {
    const std::int64_t axes = 1 + round % 3;
    const Trial trial = random_trial(random, axes, Seam::crop, 4);
    const DenseModel model = random_convolution(axes, trial.tiling.scale);
    const at::Tensor input = random_input(trial.lengths);
    EXPECT_TRUE(tiled(model, trial.tiling)(input).allclose(model(input))) << round;
  }
  const DenseModel model = random_convolution(2, 1);
  const at::Tensor input = random_input({20, 21});
  EXPECT_FALSE(tiled(model, {{9, 9}, {2, 2}})(input).allclose(model(input)));
}

TEST(Tiled, CroppedWindowsAreNoLargerThanTheirNumberNeeds) {
  Lengths seen;
  const DenseModel watcher = [&](const at::Tensor& input) {
    seen.push_back(input.size(0));
    return input;
  };
  tiled(watcher, {{500}, {20}})(at::zeros({510}));
  EXPECT_EQ(seen, (Lengths{265, 265}));
}

TEST(Tiled, BlendingEqualsTheWeightedSumOfWholeWindows) {
  Random random(Key(2));
  for (int round = 0; round < 30; ++round) {
    const std::int64_t axes = 1 + round % 3;
    Trial trial = random_trial(random, axes, Seam::blend, 0);
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      trial.lengths[axis] = std::max(trial.lengths[axis], trial.tiling.size[axis]);
    }
    const DenseModel model = random_convolution(axes, trial.tiling.scale);
    const at::Tensor input = random_input(trial.lengths);
    EXPECT_TRUE(
        tiled(model, trial.tiling)(input).allclose(blended_plainly(model, trial.tiling, input)))
        << round;
  }
}

TEST(Tiled, BlendingCentresASmallInputAmongZeros) {
  const DenseModel model = random_convolution(3, 2);
  const DenseModel of_one_size = [&](const at::Tensor& window) {
    EXPECT_EQ(window.sizes().vec(), (Lengths{2, 8, 6, 7}));
    EXPECT_TRUE(window.narrow(1, 2, 3).narrow(3, 3, 1).ne(0).all().item<bool>());
    return model(window);
  };
  const at::Tensor input = random_input({3, 6, 1});
  EXPECT_TRUE(
      tiled(of_one_size, {{8, 6, 7}, {4, 3, 3}, 2, Seam::blend})(input).allclose(model(input)));
}

TEST(Tiled, EachPartArrivesOnceAndTheInputStaysAsItIs) {
  Random random(Key(3));
  for (int round = 0; round < 40; ++round) {
    Trial trial = random_trial(random, 2 + round % 2, round < 20 ? Seam::crop : Seam::blend, 0);
    trial.tiling.scale = 1;
    const at::Tensor input = random_input(trial.lengths);
    const at::Tensor before = input.clone();
    const at::Tensor sum = at::zeros_like(input);
    std::int64_t calls = 0;
    const DenseModel identity = [&](const at::Tensor& window) {
      ++calls;
      for (std::size_t axis = 0; axis < trial.lengths.size(); ++axis) {
        EXPECT_LE(window.sizes()[axis + 1], trial.tiling.size[axis]);
      }
      return window;
    };
    run_tiled(identity, trial.tiling, input, [&](const Region& region, const at::Tensor& values) {
      part_of(sum, region).add_(values);
    });
    EXPECT_TRUE(sum.allclose(before) && input.equal(before)) << round;
    EXPECT_EQ(calls, window_count(trial.tiling, trial.lengths));
  }
}

TEST(Tiled, BlendedPartsArriveAsSoonAsTheyAreFinished) {
  std::int64_t calls = 0;
  const DenseModel identity = [&](const at::Tensor& window) {
    ++calls;
    return window;
  };
  std::int64_t finished = 0;
  run_tiled(identity, {{8}, {4}, 1, Seam::blend}, at::ones({100}),
            [&](const Region& region, const at::Tensor& /*values*/) {
              EXPECT_EQ(region[0].begin, finished);
              EXPECT_GE(region[0].end, 4 * calls);
              finished = region[0].end;
            });
  EXPECT_EQ(finished, 100);
}

TEST(Symmetries, TheViewsOfASquareAreInTheOrderOfTheirBits) {
  const at::Tensor image = random_input({3, 4});
  const std::vector<View> views = views_of(square_symmetries());
  ASSERT_EQ(views.size(), 8);
  EXPECT_TRUE(views[0].apply(image).equal(image));
  EXPECT_TRUE(views[1].apply(image).equal(image.flip(2)));
  EXPECT_TRUE(views[6].apply(image).equal(image.flip(1).transpose(1, 2)));
}

TEST(Symmetries, MakeAModelCommuteWithEachView) {
  const std::vector<std::pair<Symmetries, std::size_t>> groups = {
      {{}, 1},
      {{.mirrored = {-1, -2, -3}}, 8},
      {square_symmetries(), 8},
      {{.mirrored = {-1, -2, -3}, .transposed = {-1, -2, -3}}, 48}};
  const DenseModel model = random_convolution(3, 2);
  const at::Tensor input = random_input({2, 3, 5});
  for (const auto& [symmetries, count] : groups) {
    const DenseModel symmetric = with_symmetries(model, symmetries);
    const at::Tensor output = symmetric(input);
    EXPECT_EQ(output.allclose(model(input)), count == 1);
    const std::vector<View> views = views_of(symmetries);
    ASSERT_EQ(views.size(), count);
    for (std::size_t view = 0; view < count; view += 5) {
      EXPECT_TRUE(symmetric(views[view].apply(input)).allclose(views[view].apply(output)));
    }
  }
}

TEST(Ensemble, IsTheMeanOfItsMembers) {
  const DenseModel identity = [](const at::Tensor& input) { return input; };
  const DenseModel tripled = [](const at::Tensor& input) { return 3 * input; };
  const at::Tensor input = at::ones({4});
  EXPECT_TRUE(mean_of({identity, tripled})(input).equal(at::full({4}, 2.0F)));
  EXPECT_TRUE(input.equal(at::ones({4})));
}

}  // namespace
}  // namespace fovea::infer
