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

#if !FOVEA_HAS_HDF5

namespace {
[[noreturn]] void refuse_hdf5(const Path& path) {
  throw InputError("{}: this build has no HDF5; configure it with -DFOVEA_HDF5=ON", path.string());
}
}  // namespace

struct Hdf5Reader::Open {};
Hdf5Reader::Hdf5Reader(const Path& path) { refuse_hdf5(path); }
Hdf5Reader::~Hdf5Reader() = default;
std::vector<Hdf5Dataset> Hdf5Reader::datasets() const { refuse_hdf5(path_); }
bool Hdf5Reader::has(const std::string&) const { refuse_hdf5(path_); }
Hdf5Dataset Hdf5Reader::describe(const std::string&) const { refuse_hdf5(path_); }
at::Tensor Hdf5Reader::read(const std::string&, at::ScalarType) const { refuse_hdf5(path_); }
at::Tensor Hdf5Reader::read_rows(const std::string&, std::int64_t, std::int64_t,
                                 at::ScalarType) const {
  refuse_hdf5(path_);
}
std::vector<std::string> Hdf5Reader::read_strings(const std::string&) const { refuse_hdf5(path_); }
Json Hdf5Reader::attributes(const std::string&) const { refuse_hdf5(path_); }

struct Hdf5Writer::Open {};
Hdf5Writer::Hdf5Writer(const Path& path) : file_(path) { refuse_hdf5(path); }
Hdf5Writer::~Hdf5Writer() = default;
void Hdf5Writer::write(const std::string&, const at::Tensor&) { refuse_hdf5(path_); }
void Hdf5Writer::append(const std::string&, const at::Tensor&) { refuse_hdf5(path_); }
void Hdf5Writer::write_strings(const std::string&, const std::vector<std::string>&) {
  refuse_hdf5(path_);
}
void Hdf5Writer::set_attribute(const std::string&, const Json&) { refuse_hdf5(path_); }
void Hdf5Writer::commit() { refuse_hdf5(path_); }

#endif

}  // namespace fovea
