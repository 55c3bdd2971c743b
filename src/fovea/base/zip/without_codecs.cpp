#include "fovea/base/without_codecs.h"

#include "fovea/base/error.h"
#include "fovea/base/zip/zip_reader.h"

namespace fovea {

struct ZipReader::Archive {};

ZipReader::ZipReader(const Path& path) {
  throw InputError("{}: it is a zip file, and {}; use safetensors for weights, or a full build",
                   path.string(), kBuiltWithoutCodecs);
}

ZipReader::~ZipReader() = default;
std::vector<std::string> ZipReader::names() const { return {}; }
std::optional<std::uint64_t> ZipReader::size(const std::string&) const { return std::nullopt; }
void ZipReader::read_into(const std::string&, std::span<char>) const {}
std::string ZipReader::read(const std::string&, std::uint64_t) const { return {}; }

}  // namespace fovea
