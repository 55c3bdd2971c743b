// transforms_probe IN OUT: applies each transform to each tensor of the safetensors file IN.
// An int32 tensor stands for uint16 pixels, and every result is written as float32.

#include <ATen/ATen.h>

#include <iostream>

#include "fovea/data/transform/intensity.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/data/transform/warp.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

StateDict transformed_every_way(const at::Tensor& pixels, double white) {
  const std::int64_t height = pixels.size(0);
  const std::int64_t width = pixels.size(1);
  const ImagePoint centre{static_cast<double>(width) / 2, static_cast<double>(height) / 2};
  const Warp turn = Warp::rotation(33).about(centre);
  const Warp motion = turn.then(Warp::zoom(0.8, 0.8).about(centre)).then(Warp::shift(3, -2));
  return {{"smaller", resize_antialiased(pixels, 7, 11)},
          {"larger", resize_antialiased(pixels, 50, 61)},
          {"one", resize_antialiased(pixels, 1, 1)},
          {"crop", resize_antialiased(pixels, {2, 5, 17, 9}, 12, 12)},
          {"plain smaller", resize_bilinear(pixels, 7, 11)},
          {"plain larger", resize_bilinear(pixels, 50, 61)},
          {"left-right", mirror_left_right(pixels)},
          {"turned", warp_image(pixels, turn, {height, width}, Sampling::nearest, 1)},
          {"moved", warp_image(pixels, motion, {height, width})},
          {"brightness", adjust_brightness(pixels, 1.3, white)},
          {"contrast", adjust_contrast(pixels, 1.4, white)},
          {"saturation", adjust_saturation(pixels, 1.4, white)},
          {"input", to_network_input(pixels, white, {.mean = {0.4}, .standard_deviation = {0.2}})
                        .permute({1, 2, 0})}};
}

at::Tensor many_crop_boxes(std::int64_t height, std::int64_t width) {
  Random random(Key(1));
  std::vector<std::int64_t> boxes;
  for (int draw = 0; draw < 3000; ++draw) {
    const Crop crop = random_crop_box(height, width, {}, random);
    boxes.insert(boxes.end(), {crop.top, crop.left, crop.height, crop.width});
  }
  return at::tensor(boxes).view({-1, 4});
}

}  // namespace
}  // namespace fovea

int main(int /*count*/, char** arguments) try {
  using namespace fovea;
  StateDict results{{"boxes", many_crop_boxes(90, 200)}, {"thin boxes", many_crop_boxes(300, 6)}};
  const Safetensors inputs = read_safetensors(arguments[1]);
  for (const auto& [name, values] : inputs.tensors) {
    const bool deep = values.scalar_type() == at::kInt;
    const double white = values.is_floating_point() ? 1 : (deep ? 65535 : 255);
    for (const auto& [way, result] :
         transformed_every_way(deep ? values.to(at::kUInt16) : values, white)) {
      results[fmt::format("{}/{}", name, way)] = result.to(at::kFloat);
    }
  }
  write_safetensors(arguments[2], {results});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}
