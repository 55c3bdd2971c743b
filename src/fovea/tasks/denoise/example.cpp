#include "fovea/tasks/denoise/example.h"

#include <ATen/ATen.h>

#include "fovea/data/transform/transforms.h"
#include "fovea/tasks/denoise/scorer.h"

namespace fovea::denoise {
namespace {

constexpr std::int64_t kExampleImages = 16;

/// Photons, [1, depth, height, width]. Fibres lie where a smooth random field is zero.
at::Tensor draw_light(int axes, Random& random) {
  const std::vector<std::int64_t> sizes = axes == 3 ? std::vector<std::int64_t>{1, 16, 48, 48}
                                                    : std::vector<std::int64_t>{1, 1, 96, 96};
  const auto field = [&](double grain) {
    const at::Tensor smooth = blurred(normal_noise(random, sizes), grain, axes);
    return smooth / smooth.std();
  };
  const at::Tensor fibres = (field(7) * 5).square().neg().exp();
  return 4 + (30 * fibres) + (50 * ((field(2.5) - 1.8) * 12).sigmoid());
}

}  // namespace

Json write_example(const Path& folder, int axes, std::int64_t seed) {
  constexpr double kLevelsOfAPhoton = 20;
  for (std::int64_t index = 0; index < kExampleImages; ++index) {
    Random random(Key(seed).with("example").with(index));
    const at::Tensor light = draw_light(axes, random);
    const at::Tensor noisy = light + ((light + 16).sqrt() * normal_noise(random, light.sizes()));
    for (const auto& [name, photons] : {std::pair("clean", light), std::pair("noisy", noisy)}) {
      const at::Tensor levels =
          ((photons + 20) * kLevelsOfAPhoton).clamp_min(0).round().to(at::kUInt16);
      write_image(
          folder / name / fmt::format("cells_{:02}.tif", index + 1),
          {.pixels = levels.movedim(0, 3).contiguous(), .described = {.has_depth = axes == 3}});
    }
  }
  write_file(folder / "recipe.toml",
             "# Synthetic fluorescence with shot and read noise.\ndata = \"noisy\"\nclean = "
             "\"clean\"\nsteps = 500\n");
  return {{"samples", kExampleImages}};
}

}  // namespace fovea::denoise
