// images_probe OUT FILE...: decodes many files in one start. Their values go to the safetensors
// file OUT under their positions, and the rest to standard output as a JSON list.
// images_probe FOLDER: writes one file with each writer.

#include <ATen/ATen.h>

#include <iostream>

#include "fovea/base/error.h"
#include "fovea/base/json/json.h"
#include "fovea/io/dicom/dicom_writer.h"
#include "fovea/io/image/image.h"
#include "fovea/weights/safetensors.h"

int main(int count, char** arguments) try {
  using namespace fovea;
  if (count == 2) {
    const Path folder = arguments[1];
    const at::Tensor ramp = at::arange(120).view({2, 4, 5, 3});
    write_png(folder / "deep.png", (ramp[0].slice(2, 0, 1) * 500).to(at::kUInt16));
    write_tiff(folder / "deep.tif", (ramp * 500).to(at::kUInt16));
    write_tiff(folder / "float.tif", ramp[0].slice(2, 0, 2) / 8);
    write_ct_slice(folder / "slice.dcm", ramp[0].select(2, 0) - 30,
                   {.patient_id = "odd", .position_mm = 2.5});
    return 0;
  }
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
                         {"passed_over", image.described.passed_over}});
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
