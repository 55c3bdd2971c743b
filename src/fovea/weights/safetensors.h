#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "fovea/base/files/files.h"
#include "fovea/weights/state_dict.h"

namespace fovea {

struct Safetensors {
  StateDict tensors;
  std::map<std::string, std::string> metadata;
};

/// Every length is checked against the file before it is trusted. Throws InputError.
Safetensors read_safetensors(const Path& path);
/// The same from memory; `name` stands for the file in errors.
Safetensors parse_safetensors(std::string_view bytes, const std::string& name);
/// Reads only the header.
std::map<std::string, std::string> read_safetensors_metadata(const Path& path);
bool has_safetensors_content(const Path& path);

/// Tensors may have any strides and device; the file has them in row-major order.
void write_safetensors(const Path& path, const Safetensors& content);
/// The same bytes, handed to `sink` piece by piece.
void serialize_safetensors(const Safetensors& content,
                           const std::function<void(std::string_view)>& sink);

}  // namespace fovea
