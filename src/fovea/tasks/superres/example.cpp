#include "fovea/tasks/superres/example.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "fovea/base/random.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/image/image.h"
#include "fovea/tasks/superres/data/picture.h"

namespace fovea::superres {
namespace {

constexpr std::int64_t kExampleImages = 20;
constexpr std::int64_t kExampleSide = 96;

constexpr const char* kExampleRecipe =
    R"(# Synthetic fluorescence images from a 12-bit camera, saved as 16-bit grey TIFFs.
# The low-resolution images are made from them by bicubic.
data = "images"
scale = 2
blocks = 2
width = 32
patch = 32
steps = 600
lr = 2e-3
save = ["results", "residuals"]
)";

/// 1 where `distance` is below `radius`, with an edge about one pixel wide.
at::Tensor soft_inside(const at::Tensor& distance, double radius) {
  return ((radius - distance) * 4).sigmoid();
}

/// Cells with a bright membrane, and beads, over a dark offset.
at::Tensor draw_micrograph(Key key) {
  Random random(key);
  const at::Tensor x = at::arange(kExampleSide, at::kFloat).view({1, -1});
  const at::Tensor y = x.t();
  const auto distance_to_a_point = [&](double stretch) {
    const at::Tensor across = x - random.uniform(0, kExampleSide);
    const at::Tensor down = y - random.uniform(0, kExampleSide);
    const double angle = random.uniform(0, std::numbers::pi);
    return at::hypot((across * std::cos(angle) + down * std::sin(angle)) / stretch,
                     down * std::cos(angle) - across * std::sin(angle));
  };
  at::Tensor light = at::zeros({kExampleSide, kExampleSide});
  for (int cell = 0; cell < 7; ++cell) {
    const at::Tensor distance = distance_to_a_point(random.uniform(1, 1.8));
    const double radius = random.uniform(6, 15);
    const at::Tensor shape =
        soft_inside(distance, radius) - 0.7 * soft_inside(distance, radius - 2);
    light = at::maximum(light, shape * random.uniform(1500, 3800));
  }
  for (int bead = 0; bead < 20; ++bead) {
    const at::Tensor distance = distance_to_a_point(1);
    const at::Tensor shape = soft_inside(distance, random.uniform(1.2, 3));
    light = at::maximum(light, shape * random.uniform(1500, 3800));
  }
  return (light + 150 + 8 * normal_noise(random, light.sizes())).unsqueeze(0);
}

}  // namespace

Json write_example(const Path& folder, std::int64_t seed) {
  const Levels levels{.type = at::kUInt16, .peak = 4095, .ceiling = 4095};
  for (std::int64_t index = 0; index < kExampleImages; ++index) {
    write_tiff(folder / "images" / fmt::format("cells_{:02}.tif", index + 1),
               pixels_of(draw_micrograph(Key(seed).with("example").with(index)), levels));
  }
  write_file(folder / "recipe.toml", kExampleRecipe);
  return {{"samples", kExampleImages}};
}

}  // namespace fovea::superres
