// tiff_probe JOBS: does many things in one start. JOBS is a JSON list; the answers are one too.
//   {"image": FILE, "copy": OUT}: what the file says of itself, and a copy through write_image().
//   {"mask": FILE, "scan": FILE, "copy": OUT}: its labels. The scan and the copy may be left out.
//   "affine" and "scan_affine" (three rows) give the mask and the scan an anatomical place.

#include <ATen/ATen.h>

#include <iostream>

#include "fovea/base/error.h"
#include "fovea/base/json/json.h"
#include "fovea/io/image/no_data.h"
#include "fovea/io/mask/mask_labels.h"

namespace fovea {
namespace {

Json flat_values(const at::Tensor& values) {
  const at::Tensor whole = values.to(at::kLong).contiguous();
  const auto* first = whole.const_data_ptr<std::int64_t>();
  return std::vector<std::int64_t>(first, first + whole.numel());
}

Json answer_for_image(const Json& job) {
  const Path path = job["image"].get<std::string>();
  Json parts = Json::array();
  for (const Path& part : image_file_role(path).parts) {
    parts.push_back(part.string());
  }
  Image image = read_image(path);
  const ImageDescription& described = image.described;
  if (job.contains("copy")) {
    write_image(job["copy"].get<std::string>(), image);
  }
  set_aside_no_data(image);
  const Place& place = described.place;
  return {{"parts", parts},
          {"has_depth", described.has_depth},
          {"time_points", described.time_points},
          {"spacing", place.geometry ? Json(place.geometry->spacing()) : Json()},
          {"transform", place.map ? Json(place.map->transform) : Json()},
          {"missing", image.missing.defined() ? flat_values(image.missing.flatten().nonzero())
                                              : Json::array()}};
}

Place place_of_affine(const Json& rows) {
  Geometry geometry{.is_anatomical = true};
  for (std::size_t row = 0; row < 3; ++row) {
    for (std::size_t column = 0; column < 3; ++column) {
      geometry.steps[column][row] = rows[row][column].get<double>();
    }
    geometry.origin[row] = rows[row][3].get<double>();
  }
  return {.geometry = geometry};
}

Json answer_for_mask(const Json& job) {
  const Path path = job["mask"].get<std::string>();
  std::optional<VoxelGrid> scan;
  if (job.contains("scan")) {
    scan = read_image(job["scan"].get<std::string>()).grid();
  }
  Mask mask = read_mask(path, job.contains("affine") ? std::nullopt : scan);
  if (job.contains("affine")) {
    mask.place = place_of_affine(job["affine"]);
    scan->place = place_of_affine(job["scan_affine"]);
    mask = on_scan_grid(mask, *scan);
  }
  if (job.contains("copy")) {
    write_image(job["copy"].get<std::string>(),
                {.pixels = mask.labels.unsqueeze(3), .described = {.place = mask.place}});
  }
  Json names = Json::object();
  for (const auto& [label, name] : mask.names) {
    names[std::to_string(label)] = name;
  }
  return {{"shape", mask.labels.sizes().vec()},
          {"labels", flat_values(mask.labels)},
          {"names", names},
          {"passed_over", mask.passed_over}};
}

}  // namespace
}  // namespace fovea

int main(int /*count*/, char** arguments) try {
  using namespace fovea;
  Json answers = Json::array();
  for (const Json& job : Json::parse(arguments[1])) {
    try {
      answers.push_back(job.contains("image") ? answer_for_image(job) : answer_for_mask(job));
    } catch (const InputError& error) {
      answers.push_back({{"error", error.what()}});
    }
  }
  std::cout << json_text(answers);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}
