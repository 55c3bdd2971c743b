// A mutation seldom leaves a length or a checksum right. So an input may be a plain form of its
// file, from which these work them out. Any other input stands for itself.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fovea/base/files/files.h"

namespace fovea {

std::string little_endian(std::uint64_t value, int count);

/// One entry in the plain form of a zip file, which is its entries in a row.
std::string plain_zip_entry(std::string_view name, std::string_view content);
std::string unwrap_zip(const Path& path);
std::string wrap_zip(std::string_view input);

/// The plain form of safetensors is the header, a zero byte and the data.
std::string unwrap_safetensors(std::string_view bytes);
std::string wrap_safetensors(std::string_view input);

/// The plain form of a checkpoint is that of the safetensors in it.
std::string unwrap_checkpoint(std::string_view bytes);
std::string wrap_checkpoint(std::string_view input);

}  // namespace fovea
