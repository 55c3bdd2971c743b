#include "fovea/io/hdf5/hdf5.h"

#include <fstream>
#include <string_view>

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

}  // namespace fovea
