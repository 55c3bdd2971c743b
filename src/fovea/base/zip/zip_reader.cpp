#include "fovea/base/zip/zip_reader.h"

#include <zip.h>

#include "fovea/base/error.h"

namespace fovea {

struct ZipReader::Archive {
  std::unique_ptr<zip_t, decltype(&zip_discard)> handle;

  std::optional<zip_stat_t> entry(const std::string& name) const {
    zip_stat_t found;
    return zip_stat(handle.get(), name.c_str(), 0, &found) == 0 ? std::optional(found)
                                                                : std::nullopt;
  }
};

ZipReader::ZipReader(const Path& path) : path_(path) {
  int code = 0;
  zip_t* handle = zip_open(path.c_str(), ZIP_RDONLY, &code);
  if (handle == nullptr) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    throw InputError("{}: the file is damaged or cut short ({})", path.string(), cause);
  }
  archive_ = std::make_unique<Archive>(Archive{{handle, zip_discard}});
}

std::vector<std::string> ZipReader::names() const {
  std::vector<std::string> found;
  const zip_int64_t count = zip_get_num_entries(archive_->handle.get(), 0);
  for (zip_int64_t index = 0; index < count; ++index) {
    if (const char* name = zip_get_name(archive_->handle.get(), index, 0)) {
      found.emplace_back(name);
    }
  }
  return found;
}

std::optional<std::uint64_t> ZipReader::size(const std::string& name) const {
  const auto entry = archive_->entry(name);
  return entry ? std::optional(entry->size) : std::nullopt;
}

void ZipReader::read_into(const std::string& name, std::span<char> bytes) const {
  const auto damaged = [&](const char* cause) {
    return InputError("{}: the part '{}' cannot be unpacked ({})", path_.string(), name, cause);
  };
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen(archive_->handle.get(), name.c_str(), 0), zip_fclose);
  const auto entry = archive_->entry(name);
  if (!file || !entry) {
    throw damaged(zip_strerror(archive_->handle.get()));
  }
  if (zip_fread(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
    throw damaged(zip_file_strerror(file.get()));
  }
  // The checksum is compared on reading past the end. PyTorch can be told to leave it zero.
  char beyond = 0;
  if (entry->crc != 0 && zip_fread(file.get(), &beyond, 1) != 0) {
    throw damaged(zip_file_strerror(file.get()));
  }
}

ZipReader::~ZipReader() = default;

std::string ZipReader::read(const std::string& name, std::uint64_t limit) const {
  const std::optional<std::uint64_t> length = size(name);
  if (!length) {
    throw InputError("{}: the part '{}' is missing", path_.string(), name);
  }
  if (*length > limit) {
    throw InputError("{}: the part '{}' unpacks to {} bytes; the limit is {}", path_.string(), name,
                     *length, limit);
  }
  std::string bytes(*length, '\0');
  read_into(name, bytes);
  return bytes;
}

}  // namespace fovea
