#include "fovea/io/image/image_names.h"

#include <initializer_list>

#include "fovea/base/text/text.h"

namespace fovea {
namespace {

/// Of the first of `suffixes` that ends the file's name and is not all of it; else 0.
std::size_t suffix_length(std::string_view path, std::initializer_list<std::string_view> suffixes) {
  const std::string name = lowercase(path.substr(path.rfind('/') + 1));
  for (const std::string_view suffix : suffixes) {
    if (name.size() > suffix.size() && name.ends_with(suffix)) {
      return suffix.size();
    }
  }
  return 0;
}

std::size_t plain_suffix_length(std::string_view path) {
  // The last three are not read, but are so usual that a data set may well consist of them.
  return suffix_length(path, {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".nii",
                              ".nii.gz", ".webp", ".heic", ".avif"});
}

std::size_t image_suffix_length(std::string_view path) {
  return plain_suffix_length(path) + suffix_length(path, {".tif", ".tiff", ".dcm", ".dicom", ".ima",
                                                          ".nrrd", ".nhdr", ".mha", ".mhd"});
}

}  // namespace

std::string volume_suffix(const Path& path) {
  const std::string& text = path.native();
  const std::size_t length =
      suffix_length(text, {".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"});
  return lowercase(text.substr(text.size() - length));
}

bool has_image_suffix(const Path& path) { return image_suffix_length(path.native()) > 0; }

bool has_plain_image_suffix(const Path& path) { return plain_suffix_length(path.native()) > 0; }

std::string without_image_suffix(const Path& path) {
  std::string_view text = path.native();
  text.remove_suffix(image_suffix_length(text));
  // Also by itself, as other tools take only ".tif" off.
  text.remove_suffix(suffix_length(text, {".ome"}));
  return std::string(text);
}

}  // namespace fovea
