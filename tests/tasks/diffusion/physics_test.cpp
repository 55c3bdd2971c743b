#include "fovea/tasks/diffusion/scores/physics.h"

#include <gtest/gtest.h>

#include <numbers>

#include "support/helpers.h"

namespace fovea::diffusion {
namespace {

constexpr double kFullTurn = 2 * std::numbers::pi;

Cells check_cells(const std::string& rows) {
  const Grid grid{.rows = rows, .cells = "counts", .pt_edges = {0, 3}, .phi_edges = {0, kFullTurn}};
  return rows == "pt" ? lay_out_cells(grid, 10, 64) : lay_out_cells(grid, 64, 10);
}

/// [10, 64], with pT down the rows.
at::Tensor flowing_spectrum(double flow, double plane) {
  const at::Tensor phi = (at::arange(64, at::kDouble) + 0.5) * (kFullTurn / 64);
  return at::arange(10, at::kDouble).neg().exp().unsqueeze(1) *
         (1 + (2 * flow * at::cos(2 * (phi - plane))));
}

Json summary_of_flows(const std::vector<double>& flows) {
  EventAverages averages;
  for (const double flow : flows) {
    averages.add(observe(flowing_spectrum(flow, 0.3), check_cells("pt")));
  }
  return averages.summary();
}

TEST(Physics, HasItsCheckValuesAlongEitherAxis) {
  const at::Tensor spectrum = flowing_spectrum(0.1, 0.3);
  for (const Observables& event :
       {observe(spectrum, check_cells("pt")), observe(spectrum.t(), check_cells("phi"))}) {
    EXPECT_NEAR(std::abs(event.flow[0]), 0.1, 1e-12);
    EXPECT_NEAR(std::arg(event.flow[0]) / 2, 0.3, 1e-12);
    EXPECT_NEAR(std::abs(event.flow[1]), 0, 1e-12);
    ASSERT_EQ(event.flow_by_pt.size(), 10);
    EXPECT_NEAR(std::abs(event.flow_by_pt[9][0]), 0.1, 1e-12);
  }
}

TEST(Physics, CumulantsFollowTheFluctuations) {
  const Json steady = summary_of_flows({0.1, 0.1});
  EXPECT_NEAR(steady["v2{2}"].get<double>(), 0.1, 1e-12);
  EXPECT_NEAR(steady["v2{4}"].get<double>(), 0.1, 1e-12);
  EXPECT_NEAR(steady["psi2"].get<double>(), 0.3, 1e-12);
  const Json wild = summary_of_flows({0, 0, 0, 0.4});
  EXPECT_NEAR(wild["v2"].get<double>(), 0.1, 1e-12);
  EXPECT_NEAR(wild["v2{2}"].get<double>(), 0.2, 1e-12);
  EXPECT_TRUE(wild["v2{4}"].is_null());
}

TEST(Physics, NegativeCellsCountAsZeroAndEmptyEventsHaveNoFlow) {
  EventAverages averages;
  averages.add(observe(-at::ones({10, 64}), check_cells("pt")));
  EXPECT_TRUE(averages.summary()["v2"].is_null());
  averages.add(observe(flowing_spectrum(0.1, 0), check_cells("pt")));
  const Json summary = averages.summary();
  EXPECT_EQ(summary["empty_events"], 1);
  EXPECT_EQ(summary["negative_share"], 0.5);
  EXPECT_NEAR(summary["v2"].get<double>(), 0.1, 1e-12);
}

TEST(Physics, ACellAtTheOriginHasNoDirection) {
  const Grid grid{.rows = "px", .cells = "density", .px_edges = {-1, 1}, .py_edges = {-1, 1}};
  const Observables event = observe(at::ones({7, 7}), lay_out_cells(grid, 7, 7));
  EXPECT_NEAR(event.multiplicity, 4, 1e-12);
  EXPECT_NEAR(std::abs(event.flow[0]), 0, 1e-12);
}

TEST(Physics, ADoubtfulGridIsRefused) {
  const ScratchFolder folder;
  const std::string polar = "rows = 'pt'\ncells = 'counts'\npt-edges = [0, 3]\n";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"rows = 'pt'", "`cells`"},
           {polar, "phi-edges is missing"},
           {polar + "phi-edges = [0, 360]", "expected radians"},
           {polar + "phi-edges = [0, 2, 1]", "rising"},
           {polar + "phi-edges = [0, 1, 2]", "or 9 for the 8 columns"},
           {polar + "phi-edge = [0, 1]", "grid.toml:4: unknown option 'phi-edge'; did you mean"},
           {polar + "px-edges = [0, 1]", "mixes polar and Cartesian"}}) {
    write_file(folder / "grid.toml", text);
    EXPECT_TRUE(refuses([&] { lay_out_cells(read_grid(folder / "grid.toml"), 4, 8); }, cause));
  }
}

}  // namespace
}  // namespace fovea::diffusion
