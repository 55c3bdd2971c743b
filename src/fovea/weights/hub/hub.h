#pragma once

#include <string>

#include "fovea/base/files/files.h"

namespace fovea {

/// The local path of one file of a Hugging Face model: ("timm/resnet18.a1_in1k",
/// "model.safetensors"). It comes from the hub's usual cache, and is downloaded into it if absent;
/// a broken download is continued, and size and hash are verified. Follows the variables of the
/// hub's own tools. Where the file cannot be had, the InputError says which one to fetch and how to
/// pass it to --init.
Path hub_file(const std::string& repository, const std::string& file = "model.safetensors");

}  // namespace fovea
