// images_probe OUT FILE...: decodes many files in one start. Their values go to the safetensors
// file OUT under their positions, and the rest to standard output as a JSON list.

#include <ATen/ATen.h>

#include <iostream>

#include "fovea/base/error.h"
#include "fovea/base/json.h"
#include "fovea/io/image.h"
#include "fovea/io/safetensors.h"

int main(int count, char** arguments) try {
  using namespace fovea;
  Safetensors values;
  Json results = Json::array();
  for (int index = 2; index < count; ++index) {
    try {
      const Image image = read_image(arguments[index]);
      const ImageShape shape = read_image_shape(arguments[index]);
      const bool deep = image.pixels.scalar_type() == at::kUInt16;
      values.tensors[std::to_string(index - 2)] = deep ? image.pixels.to(at::kInt) : image.pixels;
      results.push_back({{"shape", {shape.frames, shape.height, shape.width, shape.channels}},
                         {"full_scale", image.full_scale},
                         {"alpha", image.has_alpha},
                         {"other_pages", image.other_pages}});
    } catch (const InputError& error) {
      results.push_back({{"error", error.what()}});
    }
  }
  write_safetensors(arguments[1], values);
  std::cout << json_text(results);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}
