#include "fovea/cli/commands/inspect_image.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/audit/image_facts.h"

namespace fovea {
namespace {

Json number_or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json describe_dicom(const DicomInfo& dicom) {
  return {{"modality", text_or_null(dicom.modality)},
          {"patient_hash", text_or_null(dicom.patient)},
          {"series", text_or_null(dicom.series)},
          {"position", number_or_null(dicom.position)},
          {"window_center", number_or_null(dicom.window_center)},
          {"window_width", number_or_null(dicom.window_width)},
          {"inverted", dicom.inverted}};
}

void describe_place(Json& result, const Place& place) {
  if (const std::optional<Geometry>& geometry = place.geometry) {
    auto [across, down, deep] = geometry->steps;
    for (Vector3* step : {&across, &down, &deep}) {
      // What rounding left of a zero.
      const double least = 1e-12 * length(*step);
      std::ranges::replace_if(*step, [&](double part) { return std::abs(part) < least; }, 0.0);
    }
    result["spacing"] = geometry->spacing();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      result["affine"].push_back({across[axis], down[axis], deep[axis], geometry->origin[axis]});
    }
    result["affine"].push_back({0.0, 0.0, 0.0, 1.0});
    result["anatomical"] = geometry->is_anatomical;
  }
  if (place.map) {
    result["map_transform"] = place.map->transform;
  }
}

void describe_passed_over(Json& result, const std::vector<std::string>& passed_over) {
  if (!passed_over.empty()) {
    log_warning("passed over: " + join(passed_over, "; "));
    result["passed_over"] = passed_over;
  }
}

std::map<std::int64_t, std::int64_t> voxels_by_label(const at::Tensor& labels) {
  std::map<std::int64_t, std::int64_t> voxels;
  for (const at::Tensor& frame : labels.unbind()) {
    const at::Tensor values = frame.to(at::kInt);
    const int* const end = values.const_data_ptr<int>() + values.numel();
    for (const int* run = values.const_data_ptr<int>(); run != end;) {
      const int* const next = std::find_if(run, end, [run](int value) { return value != *run; });
      voxels[*run] += next - run;
      run = next;
    }
  }
  return voxels;
}

}  // namespace

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string dtype_name(at::ScalarType type) { return std::string(c10::getDtypeNames(type).first); }

Json describe_image(const Image& image) {
  const ImageFacts facts = image_facts(image);
  const ImageDescription& described = image.described;
  Json means = Json::array();
  for (std::size_t channel = 0; channel < facts.sums.size(); ++channel) {
    means.push_back(json_number(facts.sums[channel] / static_cast<double>(facts.counts[channel])));
  }
  if (!is_finite(facts)) {
    log_warning("some values are NaN or infinite, so training would refuse this image");
  }
  Json result = {
      {"kind", "image"},
      {"format", image.format},
      {"frames", facts.frames},
      {"channels", facts.channels},
      {"height", facts.height},
      {"width", facts.width},
      {"type", dtype_name(facts.type)},
      {"full_scale", image.full_scale > 0 ? Json(std::llround(image.full_scale)) : Json()},
      {"alpha", image.has_alpha},
      {"orientation", image.orientation},
      {"minimum", json_number(facts.minimum)},
      {"maximum", json_number(facts.maximum)},
      {"mean", means}};
  if (described.no_data) {
    result["no_data_values"] = no_data_count(facts);
  }
  if (described.time_points > 1 || described.channels_are_time) {
    result["time_points"] = described.channels_are_time ? facts.channels : described.time_points;
  }
  describe_place(result, described.place);
  describe_passed_over(result, described.passed_over);
  if (image.dicom) {
    result["dicom"] = describe_dicom(*image.dicom);
  }
  return result;
}

Json describe_mask(const Mask& mask) {
  Json result = {{"kind", "mask"},
                 {"frames", mask.labels.size(0)},
                 {"height", mask.labels.size(1)},
                 {"width", mask.labels.size(2)}};
  describe_place(result, mask.place);
  describe_passed_over(result, mask.passed_over);
  for (const auto& [label, voxels] : voxels_by_label(mask.labels)) {
    Json& row = result["labels"].emplace_back(Json{{"label", label}, {"voxels", voxels}});
    if (mask.names.contains(label)) {
      row["name"] = mask.names.at(label);
    }
  }
  return result;
}

}  // namespace fovea
