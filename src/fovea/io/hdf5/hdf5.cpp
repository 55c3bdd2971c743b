#include "fovea/io/hdf5/hdf5.h"

#include <fstream>
#include <string_view>

#include "fovea/base/error.h"

namespace fovea {

bool is_hdf5_file(const Path& path) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  std::error_code failure;
  if (!std::filesystem::is_regular_file(path, failure)) {
    return false;
  }
  std::ifstream file(path, std::ios::binary);
  std::string found(signature.size(), '\0');
  // A user block is 512 bytes long, or that times a power of two.
  for (std::streamoff offset = 0; file.seekg(offset).read(found.data(), std::ssize(found));
       offset = std::max<std::streamoff>(512, 2 * offset)) {
    if (found == signature) {
      return true;
    }
  }
  return false;
}

void refuse_formats_before_hdf5(const Path& path) {
  const std::string start = read_file_start(path, 10);
  const auto refuse = [&](const char* format, const char* way_out) {
    throw InputError("{}: it is {}, which is unsupported; {}", path.string(), format, way_out);
  };
  if (start == "MATLAB 5.0") {
    refuse("a MATLAB file of version 5 to 7", "save it again with save(..., '-v7.3')");
  }
  if (start.starts_with("CDF\x01") || start.starts_with("CDF\x02") ||
      start.starts_with("CDF\x05")) {
    refuse("netCDF-3", "convert it to netCDF-4 with `nccopy -k nc4`");
  }
  if (start.starts_with("\x0e\x03\x13\x01")) {
    refuse("HDF4", "convert it to HDF5 with `h4toh5`");
  }
}

}  // namespace fovea
