#include "fovea/tasks/segment/example.h"

#include <ATen/ATen.h>

#include "fovea/data/box.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/mask/mask.h"

namespace fovea::segment {
namespace {

constexpr std::int64_t kExampleScans = 20;
constexpr double kSliceSpacing = 2;

struct Phantom {
  at::Tensor light;
  at::Tensor labels;
};

/// Below 1 within an ellipsoid of about this radius. The centre is in shares of the sides.
at::Tensor ellipsoid(const Index3& sizes, const std::array<double, 3>& centre, double radius,
                     Random& random) {
  at::Tensor squares = at::zeros({}, at::kFloat);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const at::Tensor along =
        at::arange(sizes[axis], at::kFloat) - (centre[axis] * static_cast<double>(sizes[axis] - 1));
    squares =
        squares.unsqueeze(-1) +
        (along * (axis == 0 ? kSliceSpacing : 1) / (radius * random.uniform(0.8, 1.25))).square();
  }
  return squares.sqrt();
}

std::array<double, 3> place_near_middle(double reach, Random& random) {
  return {0.5 + random.uniform(-reach, reach), 0.5 + random.uniform(-reach, reach),
          0.5 + random.uniform(-reach, reach)};
}

/// An organ with a dark lesion, among bright spots that are neither.
Phantom draw_organ(const Index3& sizes, Random& random) {
  const auto side = static_cast<double>(sizes[2]);
  Phantom phantom{at::full(sizes, 300, at::kFloat), at::zeros(sizes, at::kByte)};
  for (int spot = 0; spot < 6; ++spot) {
    phantom.light.masked_fill_(
        ellipsoid(sizes, place_near_middle(0.45, random), side / 16, random) < 1, 600);
  }
  const std::array<double, 3> centre = place_near_middle(0.12, random);
  const at::Tensor organ = ellipsoid(sizes, centre, side * random.uniform(0.2, 0.28), random) < 1;
  const at::Tensor lesion =
      organ & (ellipsoid(sizes, centre, side * random.uniform(0.08, 0.13), random) < 1);
  phantom.light.masked_fill_(organ, 600).masked_fill_(lesion, 380);
  phantom.labels.masked_fill_(organ, 1).masked_fill_(lesion, 2);
  return phantom;
}

/// Cells that fade towards their rims, and push against each other.
Phantom draw_cells(const Index3& sizes, Random& random) {
  std::vector<at::Tensor> cells(random.integer(8, 20));
  for (at::Tensor& cell : cells) {
    cell = ellipsoid(sizes, place_near_middle(0.42, random), random.uniform(5, 8), random);
  }
  const auto [nearest, number] = at::stack(cells).min(0);
  return {at::where(nearest < 1, 800 - (350 * nearest.square()), 150),
          at::where(nearest < 1, number + 1, 0).to(at::kByte)};
}

}  // namespace

Json write_example(const Path& folder, const Options& options, std::int64_t seed) {
  const bool is_3d = options.dimensions != 2;
  const Index3 sizes = is_3d ? Index3{16, 40, 40} : Index3{1, 96, 96};
  ImageDescription described;
  if (is_3d) {
    described = {.place = {geometry_of_spacing({1, 1, kSliceSpacing})}, .has_depth = true};
    described.place.geometry->is_anatomical = true;
  }
  for (std::int64_t index = 0; index < kExampleScans; ++index) {
    Random random(Key(seed).with("example").with(index));
    const Phantom phantom =
        options.instances ? draw_cells(sizes, random) : draw_organ(sizes, random);
    const at::Tensor light =
        (phantom.light + (40 * normal_noise(random, sizes))).clamp_min_(0).to(at::kUInt16);
    const std::string name = fmt::format("scan_{:02}{}", index + 1, is_3d ? ".nii.gz" : ".png");
    write_image(folder / "scans/images" / name,
                {.pixels = light.unsqueeze(3), .described = described});
    write_mask(folder / "scans/masks" / name, phantom.labels, described);
  }
  write_file(
      folder / "recipe.toml",
      fmt::format(
          "# Synthetic scans of {}.\ndata = \"scans\"\n{}\nsteps = 300\nsteps-per-epoch = 100\n",
          options.instances ? "touching cells" : "an organ with a lesion",
          options.instances ? "instances = true" : R"(classes = ["1=organ", "2=lesion"])"));
  return {{"samples", kExampleScans}};
}

}  // namespace fovea::segment
