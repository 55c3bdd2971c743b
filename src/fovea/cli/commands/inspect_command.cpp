#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/cli/commands.h"
#include "fovea/data/study/audit/image_facts.h"
#include "fovea/io/folder.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/io/image/npy.h"
#include "fovea/weights/model_file.h"
#include "fovea/weights/pytorch/weights.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

Json number_or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string dtype_name(at::ScalarType type) { return std::string(c10::getDtypeNames(type).first); }

Json describe_dicom(const DicomInfo& dicom) {
  return {{"modality", text_or_null(dicom.modality)},
          {"patient_hash", text_or_null(dicom.patient)},
          {"series", text_or_null(dicom.series)},
          {"position", number_or_null(dicom.position)},
          {"window_center", number_or_null(dicom.window_center)},
          {"window_width", number_or_null(dicom.window_width)},
          {"inverted", dicom.inverted}};
}

Json describe_image(const Image& image) {
  const ImageFacts facts = image_facts(image);
  const auto count = static_cast<double>(facts.frames * facts.height * facts.width);
  Json means = Json::array();
  for (const double sum : facts.sums) {
    means.push_back(json_number(sum / count));
  }
  if (!std::ranges::all_of(facts.sums, [](double sum) { return std::isfinite(sum); })) {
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
  if (image.other_pages > 0) {
    log_warning(fmt::format("pages left out, as their size or type is not the first page's: {}",
                            image.other_pages));
    result["other_pages"] = image.other_pages;
  }
  if (image.dicom) {
    result["dicom"] = describe_dicom(*image.dicom);
  }
  return result;
}

std::string array_in_words(const std::string& type, at::IntArrayRef shape) {
  return type + " " + c10::str(shape);
}

Json describe_hdf5_file(const Path& path) {
  const Hdf5Reader file(path);
  Json datasets = Json::object();
  for (const Hdf5Dataset& dataset : file.datasets()) {
    datasets["/" + dataset.name] = array_in_words(dataset.type, dataset.shape);
  }
  return {{"kind", "hdf5"}, {"attributes", file.attributes()}, {"datasets", datasets}};
}

/// Adds `values`, which is how many numbers there are, and `tensors`.
Json with_tensors(Json result, const StateDict& weights) {
  std::int64_t values = 0;
  Json tensors = Json::object();
  for (const auto& [name, tensor] : weights) {
    values += tensor.numel();
    tensors[name] = array_in_words(dtype_name(tensor.scalar_type()), tensor.sizes());
  }
  result["values"] = values;
  result["tensors"] = tensors;
  return result;
}

Json describe_model(const Path& path) {
  const ModelFile model = read_model(path);
  return with_tensors({{"kind", "model"},
                       {"task", model.info.task},
                       {"architecture", model.info.architecture},
                       {"classes", model.info.classes},
                       {"preprocessing", model.info.preprocessing}},
                      model.weights);
}

Json describe_weights(const Path& path) {
  const WeightFile file = read_weights(path);
  return with_tensors({{"kind", "weights"},
                       {"format", has_safetensors_content(path) ? "safetensors" : "pytorch"},
                       {"key", text_or_null(file.weights_key)},
                       {"other_values", file.values},
                       {"other_tensors", file.other_tensors.size()}},
                      file.weights);
}

/// PyTorch's files are zip archives or pickles.
bool may_hold_weights(const Path& path) {
  const std::string start = read_file_start(path, 2);
  return start == "PK" || start.starts_with('\x80') || has_safetensors_content(path) ||
         path.extension() == ".safetensors";
}

Json describe_other_file(const Path& path) {
  if (std::filesystem::is_directory(path) || is_model_file(path)) {
    return describe_model(path);
  }
  if (is_hdf5_file(path)) {
    return describe_hdf5_file(path);
  }
  if (may_hold_weights(path)) {
    return describe_weights(path);
  }
  throw InputError(
      "{}: found an unknown kind of file; expected PNG, JPEG, TIFF, BMP, DICOM, HDF5, safetensors "
      "or PyTorch",
      path.string());
}

}  // namespace

Json inspect_command(Invocation& call) {
  ImageReadOptions reading;
  OptionSet options;
  Output output(options, "X.npy",
                "Write an image's decoded values as float32 [frames, channels, height, width], "
                "before any inversion, window or normalisation",
                "save");
  options.add("accept-truncated", reading.accept_truncated,
              "Take a truncated JPEG as far as it decodes");
  call.details =
      "The kind of file is told by its content. No patient name or birth date is read.\n";
  const Path path = call.parse(options, 1, 1).front();
  const Path& save = output.path();

  if (!has_image_content(path) && (!has_image_suffix(path) || is_hdf5_file(path))) {
    Json result = describe_other_file(path);
    if (!save.empty()) {
      throw InputError("{}: --save is for images, and this is not one", path.string());
    }
    return result;
  }
  if (!save.empty()) {
    require_other_file(save, path);
    output.require_new();
  }
  const Image image = read_image(path, reading);
  Json result = describe_image(image);
  if (!save.empty()) {
    write_npy(save, image.pixels.permute({0, 3, 1, 2}));
    result["saved"] = absolute_path(save).string();
  }
  return result;
}

}  // namespace fovea
