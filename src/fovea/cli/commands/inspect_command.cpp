#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/json/json_object.h"
#include "fovea/base/text/text.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/commands/inspect_image.h"
#include "fovea/io/folder.h"
#include "fovea/io/hdf5/hdf5_variable.h"
#include "fovea/io/image/npy.h"
#include "fovea/train/run/pruning.h"
#include "fovea/train/run_folder.h"
#include "fovea/weights/model_file.h"
#include "fovea/weights/pytorch/weights.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

std::string array_in_words(const std::string& type, at::IntArrayRef shape) {
  return type + " " + c10::str(shape);
}

Json describe_hdf5_file(const Path& path) {
  const Hdf5Reader file(path);
  Json datasets = Json::object();
  for (const Hdf5Dataset& dataset : file.datasets()) {
    append_member(datasets, "/" + dataset.name,
                  array_in_words(dataset.type, shape_as_meant(file, dataset)));
  }
  return {{"kind", "hdf5"}, {"attributes", file.attributes()}, {"datasets", datasets}};
}

/// Adds `values`, which is how many numbers there are, and `tensors`.
Json with_tensors(Json result, const StateDict& weights) {
  std::int64_t values = 0;
  Json tensors = Json::object();
  for (const auto& [name, tensor] : weights) {
    values += tensor.numel();
    append_member(tensors, name, array_in_words(dtype_name(tensor.scalar_type()), tensor.sizes()));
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

bool is_image(const Path& path) {
  if (std::filesystem::is_directory(path)) {
    return !is_run_folder(path) && !std::filesystem::exists(path / kBestModelName) &&
           !list_images(path).empty();
  }
  return has_image_content(path) || (has_image_suffix(path) && !is_hdf5_file(path));
}

void save_image(const Path& file, const Image& image) {
  const std::string suffix = lowercase(file.extension().string());
  if (!volume_suffix(file).empty() || suffix == ".tif" || suffix == ".tiff") {
    write_image(file, image);
  } else {
    write_npy(file, image.pixels.permute({0, 3, 1, 2}));
  }
}

Json describe_other_file(const Path& path) {
  if (std::filesystem::is_directory(path) || is_model_file(path)) {
    return describe_model(path);
  }
  if (is_hdf5_file(path)) {
    return describe_hdf5_file(path);
  }
  refuse_formats_before_hdf5(path);
  if (may_hold_weights(path)) {
    return describe_weights(path);
  }
  throw InputError(
      "{}: found an unknown kind of file, which is unsupported; expected HDF5, safetensors, "
      "PyTorch, or an image: {}",
      path.string(), kImageFormatNames);
}

}  // namespace

Json inspect_command(Invocation& call) {
  ImageReadOptions reading;
  OptionSet options;
  Output output(options, "X.npy",
                "Write an image's decoded values as float32 [frames, channels, height, width], "
                "before any inversion, window or normalisation. A name that ends in .tif, .nii, "
                ".nii.gz, .nrrd, .nhdr, .mha or .mhd gives that format, with the geometry",
                "save");
  options.add("accept-truncated", reading.accept_truncated,
              "Take a truncated JPEG as far as it decodes");
  bool is_mask = false;
  Path scan;
  options.add("mask", is_mask, "Read labels, not grey levels or colours");
  options.add("scan", scan, "Put a mask on this scan's grid; implies --mask").placeholder("SCAN");
  call.details =
      "The kind of file is told by its content. No patient name or birth date is read.\n";
  const Path path = call.parse(options, 1, 1).front();
  const Path& save = output.path();
  is_mask = is_mask || !scan.empty();

  if (!is_mask && !is_image(path)) {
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
  Image image;
  Json result;
  if (is_mask) {
    const Mask mask =
        read_mask(path, scan.empty() ? std::nullopt : std::optional(read_image(scan).grid()));
    image = {.pixels = mask.labels.unsqueeze(3), .described = {.place = mask.place}};
    result = describe_mask(mask);
  } else {
    image = read_image(path, reading);
    result = describe_image(image);
  }
  if (!save.empty()) {
    save_image(save, image);
    result["saved"] = absolute_path(save).string();
  }
  return result;
}

}  // namespace fovea
