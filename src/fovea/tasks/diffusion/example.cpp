#include "fovea/tasks/diffusion/example.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "fovea/data/transform/transforms.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/tasks/diffusion/model/noise.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kExampleLabels = 3;
constexpr double kLargestMomentum = 2;  // GeV
constexpr double kSpectrumSlope = 0.2;  // GeV
constexpr double kCellNoise = 0.03;

constexpr const char* kExampleGrid = R"(# The momenta of the synthetic spectra, in GeV.
rows = "py"
px-edges = [-{0}, {0}]
py-edges = [-{0}, {0}]
cells = "counts"
)";

constexpr const char* kExampleRecipe =
    R"(# Synthetic collisions, whose elliptic flow is v2 = (0.4 - 0.1 label) * eccentricity.
data = "train"
val = "val"
grid = "grid.toml"
crop = "{}:{}"

width = 16
norm-groups = 4
batch-size = {}
steps = 1500
lr = 3e-3
)";

struct Collision {
  double eccentricity = 0;
  /// Of the short axis, in radians from the direction of rising column numbers.
  double angle = 0;
  double entropy = 0;
};

/// A side of 64 gets 18 cells, as in the published heavy-ion emulator.
std::int64_t condition_margin(std::int64_t side) { return 18 * side / 64; }

/// x and y of the centres of `count` cells, of which `side` span -1 to 1: [1, count], [count, 1].
std::pair<at::Tensor, at::Tensor> cell_centres(std::int64_t count, std::int64_t side) {
  const at::Tensor line = ((2 * at::arange(count, at::kDouble)) + (1 - count)) / side;
  return {line.unsqueeze(0), line.unsqueeze(1)};
}

at::Tensor entropy_density(const Collision& collision, std::int64_t side) {
  const auto [x, y] = cell_centres(side + (2 * condition_margin(side)), side);
  const at::Tensor across = (x * std::cos(collision.angle)) + (y * std::sin(collision.angle));
  const at::Tensor along = (y * std::cos(collision.angle)) - (x * std::sin(collision.angle));
  const at::Tensor distance = (across.square() / (1 - collision.eccentricity)) +
                              (along.square() / (1 + collision.eccentricity));
  return (4 * collision.entropy * at::exp(-distance / (2 * 0.35 * 0.35))).to(at::kFloat);
}

at::Tensor particle_spectrum(const Collision& collision, double flow, std::int64_t side, Key key) {
  const auto [x, y] = cell_centres(side, side);
  const at::Tensor scaled_pt = at::hypot(x, y) * (kLargestMomentum / kSpectrumSlope);
  const at::Tensor radial = scaled_pt.square() * at::exp(-scaled_pt);
  const at::Tensor angular = 1 + (2 * flow * at::cos(2 * (at::atan2(y, x) - collision.angle)));
  const at::Tensor noise = 1 + (kCellNoise * normal_noise(key, {side, side}));
  return (1000 * collision.entropy * radial / radial.sum() * angular * noise).to(at::kFloat);
}

void write_collisions(const Path& folder, std::int64_t side, std::int64_t count, Key key) {
  for (std::int64_t number = 0; number < count; ++number) {
    Random random(key.with(number));
    const Collision collision{random.uniform(0.1, 0.6),
                              random.uniform(-0.5, 0.5) * std::numbers::pi,
                              random.uniform(0.8, 1.2)};
    for (std::int64_t label = 0; label < kExampleLabels; ++label) {
      const double flow = (0.4 - (0.1 * static_cast<double>(label))) * collision.eccentricity;
      Hdf5Writer file(folder / fmt::format("event{}_{}.h5", number, label));
      file.write("IC", entropy_density(collision, side));
      file.write("chSpec", particle_spectrum(collision, flow, side, key.with(number).with(label)));
      file.set_attribute("origin", "synthetic");
      file.set_attribute("eccentricity", collision.eccentricity);
      file.set_attribute("psi2", collision.angle);
      file.set_attribute("v2", flow);
      file.commit();
    }
  }
}

}  // namespace

Json write_example(const Path& folder, std::int64_t side, std::int64_t conditions,
                   std::int64_t seed) {
  const std::int64_t held_out = (conditions + 3) / 4;
  const std::int64_t margin = condition_margin(side);
  const std::int64_t batch_size = side > 32 ? 4 : 16;
  write_collisions(folder / "train", side, conditions, Key(seed).with("train"));
  write_collisions(folder / "val", side, held_out, Key(seed).with("val"));
  write_file(folder / "grid.toml", fmt::format(kExampleGrid, kLargestMomentum));
  write_file(folder / "recipe.toml",
             fmt::format(kExampleRecipe, margin, margin + side, batch_size));
  return {{"samples", kExampleLabels * (conditions + held_out)}};
}

}  // namespace fovea::diffusion
