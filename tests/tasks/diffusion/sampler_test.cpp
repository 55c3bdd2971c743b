#include "fovea/tasks/diffusion/sampling/sampler.h"

#include <gtest/gtest.h>

#include <cmath>

#include "fovea/data/transform/transforms.h"
#include "support/helpers.h"

namespace fovea::diffusion {
namespace {

/// The best possible prediction when every value is drawn from N(mean, deviation^2).
Denoiser gaussian_denoiser(DenoisingObjective objective, const NoiseSchedule& schedule, double mean,
                           double deviation) {
  return [=, shares = schedule.signal_shares()](const at::Tensor& noisy, std::int64_t time) {
    const double signal = std::sqrt(shares[time]);
    const double noise = std::sqrt(1 - shares[time]);
    const at::Tensor surprise =
        (noisy - (signal * mean)) / (std::pow(signal * deviation, 2) + (noise * noise));
    const at::Tensor field = mean + (signal * deviation * deviation * surprise);
    return objective == DenoisingObjective::noise ? noise * surprise
                                                  : (signal * noise * surprise) - (noise * field);
  };
}

TEST(NoiseSchedule, HasItsCheckValues) {
  const std::vector<double> standard = named_schedule("standard").signal_shares();
  ASSERT_EQ(standard.size(), 1000);
  EXPECT_NEAR(standard[499], 7.858724e-2, 5e-9);
  EXPECT_NEAR(standard[999], 4.035830e-5, 5e-12);
  const std::vector<double> heavy_ion = named_schedule("heavy-ion").signal_shares();
  ASSERT_EQ(heavy_ion.size(), 4000);
  EXPECT_NEAR(heavy_ion[499], 7.149533e-1, 5e-8);
  EXPECT_NEAR(heavy_ion[999], 2.741960e-1, 5e-8);
  EXPECT_NEAR(heavy_ion[3999], 1.743542e-9, 5e-16);
}

TEST(NoiseSchedule, EachObjectiveImpliesTheNoiseThatWasAdded) {
  const at::Tensor field = normal_noise(Key(1), {50});
  const at::Tensor noise = normal_noise(Key(2), {50});
  const at::Tensor noisy = add_noise(field, noise, 0.36);
  EXPECT_TRUE(at::allclose(noisy, (0.6 * field) + (0.8 * noise), 0, 1e-6));
  EXPECT_TRUE(at::allclose(wanted_prediction(DenoisingObjective::velocity, field, noise, 0.36),
                           (0.6 * noise) - (0.8 * field), 0, 1e-6));
  for (const DenoisingObjective objective :
       {DenoisingObjective::velocity, DenoisingObjective::noise}) {
    const at::Tensor wanted = wanted_prediction(objective, field, noise, 0.36);
    EXPECT_TRUE(at::allclose(implied_noise(objective, wanted, noisy, 0.36), noise, 0, 1e-6));
  }
}

TEST(Sampler, VisitsEvenlySpacedTimes) {
  using Times = std::vector<std::int64_t>;
  EXPECT_EQ(visited_times({}, {.name = "ddim", .steps = 1}), (Times{999}));
  EXPECT_EQ(visited_times({}, {.name = "ddim", .steps = 3}), (Times{999, 666, 332}));
  EXPECT_EQ(visited_times({.steps = 4}, {.name = "ddim", .steps = 4}), (Times{3, 2, 1, 0}));
  EXPECT_EQ(visited_times({}, {.name = "ddim", .steps = 4, .spacing = "leading"}),
            (Times{750, 500, 250, 0}));
  EXPECT_EQ(visited_times({}, {.name = "ddim", .steps = 3, .spacing = "leading"}),
            (Times{999, 666, 333, 0}));
  EXPECT_EQ(visited_times({}, {}).size(), 15);
  EXPECT_EQ(visited_times({.steps = 4}, {.name = "ancestral"}), (Times{3, 2, 1}));
  EXPECT_TRUE(
      refuses([] { visited_times({}, {.name = "ddim", .steps = 1001}); }, "1000 noise steps"));
}

TEST(Sampler, FifteenStepsOfTheSolverAreAsExactAsFiftyOfDdim) {
  for (const char* name : {"standard", "heavy-ion"}) {
    for (const double deviation : {0.05, 0.2, 1.0}) {
      const NoiseSchedule schedule = named_schedule(name);
      const auto objective = DenoisingObjective::velocity;
      // The exact flow keeps each draw's distance from the mean, in deviations.
      const at::Tensor exact = 1 + (deviation * normal_noise(Key(0).with(schedule.steps), {2000}));
      const auto error_of = [&](const SamplerSettings& sampler) {
        return (draw_fields(gaussian_denoiser(objective, schedule, 1, deviation), objective,
                            schedule, sampler, {Key(0)}, {2000})[0] -
                exact)
            .norm()
            .item<double>();
      };
      EXPECT_EQ(visited_times(schedule, {}).front(), schedule.steps - 1);
      EXPECT_LT(error_of({.steps = 15}), error_of({.name = "ddim", .steps = 50}))
          << name << " " << deviation;
    }
  }
}

TEST(Sampler, TheSolversTimesFallEvenWhenItTakesThemAll) {
  for (const std::int64_t steps : {1, 2, 7, 29, 30}) {
    const std::vector<std::int64_t> times = visited_times({.steps = 30}, {.steps = steps});
    EXPECT_EQ(std::ssize(times), steps);
    EXPECT_EQ(std::ranges::adjacent_find(times, std::less_equal()), times.end());
    EXPECT_GE(times.back(), 0);
  }
}

// A mean of 3 lies far outside the range that image samplers clamp to.
TEST(Sampler, RecoversAGaussianFromItsExactDenoiser) {
  struct Trial {
    SamplerSettings sampler;
    const char* schedule;
    DenoisingObjective objective;
  };
  for (const auto& [sampler, name, objective] :
       {Trial{{.name = "ancestral"}, "standard", DenoisingObjective::noise},
        Trial{{.name = "ancestral"}, "standard", DenoisingObjective::velocity},
        Trial{{.name = "ddim", .steps = 500}, "standard", DenoisingObjective::velocity},
        Trial{{.name = "ddim", .steps = 1000, .eta = 1}, "standard", DenoisingObjective::noise},
        Trial{{.name = "ddim", .steps = 500}, "heavy-ion", DenoisingObjective::noise}}) {
    const NoiseSchedule schedule = named_schedule(name);
    const at::Tensor drawn = draw_fields(gaussian_denoiser(objective, schedule, 3, 0.5), objective,
                                         schedule, sampler, {Key(0), Key(1)}, {5000});
    // The standard errors of 10,000 draws are 0.005 and 0.0035.
    EXPECT_NEAR(drawn.mean().item<double>(), 3, 0.025) << sampler.name << " " << name;
    EXPECT_NEAR(drawn.var().item<double>(), 0.25, 0.015) << sampler.name << " " << name;
  }
}

TEST(Sampler, TakesThePublishedSteps) {
  const NoiseSchedule schedule{.steps = 6, .first_beta = 0.1, .last_beta = 0.6};
  const std::vector<double> shares = schedule.signal_shares();
  const Denoiser denoiser = [](const at::Tensor& x, std::int64_t time) { return (x + time).sin(); };
  const auto fresh = [](std::int64_t time) {
    return normal_noise(Key(7).with(time), {1, 9}).to(at::kDouble);
  };
  const auto drawn_by = [&](const SamplerSettings& sampler) {
    return draw_fields(denoiser, DenoisingObjective::noise, schedule, sampler, {Key(7)}, {9});
  };

  at::Tensor x = fresh(6);
  for (std::int64_t time = 5; time >= 1; --time) {
    const double beta = 0.1 * static_cast<double>(time + 1);
    x = (x - (beta * denoiser(x, time) / std::sqrt(1 - shares[time]))) / std::sqrt(1 - beta);
    x = time > 1 ? x + (std::sqrt(beta) * fresh(time)) : x;
  }
  EXPECT_TRUE(at::allclose(drawn_by({.name = "ancestral"}), x, 0, 1e-12));

  x = fresh(6);
  for (const std::int64_t time : {5, 3, 1}) {
    const double now = shares[time];
    const double next = time > 1 ? shares[time - 2] : 1;
    const at::Tensor noise = denoiser(x, time);
    const at::Tensor clean = (x - (std::sqrt(1 - now) * noise)) / std::sqrt(now);
    const double spread = 0.7 * std::sqrt((1 - (now / next)) * (1 - next) / (1 - now));
    x = (std::sqrt(next) * clean) + (std::sqrt(1 - next - (spread * spread)) * noise) +
        (spread * fresh(time));
  }
  EXPECT_TRUE(at::allclose(drawn_by({.name = "ddim", .steps = 3, .eta = 0.7}), x, 0, 1e-12));
}

TEST(Sampler, KeepsItsArithmeticWideAroundAHalfPrecisionNetwork) {
  const NoiseSchedule schedule = named_schedule("heavy-ion");
  const Denoiser exact = gaussian_denoiser(DenoisingObjective::velocity, schedule, 3, 0.5);
  const Denoiser rounded = [&](const at::Tensor& noisy, std::int64_t time) {
    return exact(noisy, time).to(at::kBFloat16);
  };
  const auto drawn_with = [&](const Denoiser& denoiser) {
    return draw_fields(denoiser, DenoisingObjective::velocity, schedule, {}, {Key(0)}, {200});
  };
  EXPECT_TRUE(at::allclose(drawn_with(rounded), drawn_with(exact), 0, 0.01));
}

}  // namespace
}  // namespace fovea::diffusion
