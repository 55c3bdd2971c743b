// A file of named arrays: HDF5, or what NumPy and PyTorch save.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea {

struct Hdf5Dataset {
  std::string name;                 ///< From the root, without the first slash: "group/x".
  std::vector<std::int64_t> shape;  ///< Empty for a scalar.
  std::string type;                 ///< "float32", "uint8", "enum", "string", "compound"...
  bool numeric = false;             ///< An enum, which is how h5py stores bool, counts.
};

struct Hdf5Storage {
  /// Empty unless it is chunked.
  std::vector<std::int64_t> chunk;
  bool is_compressed = false;
  bool is_virtual = false;
  /// What the library gives for a value that was never written.
  double fill = 0;
};

/// Gives axes and values as they are stored; hdf5_fields.h gives them as they are meant. It may be
/// used from several threads. Every failure is an InputError that starts with the path.
class ArrayFile {
 public:
  explicit ArrayFile(Path path) : path_(std::move(path)) {}
  ArrayFile(const ArrayFile&) = delete;
  ArrayFile& operator=(const ArrayFile&) = delete;
  virtual ~ArrayFile() = default;

  const Path& path() const { return path_; }

  /// Sorted by name.
  virtual std::vector<Hdf5Dataset> datasets() const = 0;
  virtual bool has(const std::string& name) const = 0;
  virtual bool has_group(const std::string& name) const = 0;
  /// Here and below, the error for a missing name lists those that exist.
  virtual Hdf5Dataset describe(const std::string& name) const = 0;
  virtual Hdf5Storage storage(const std::string& name) const = 0;
  /// For each entry along `axis`, or without one for the whole: the share of it, from 0 to 1, that
  /// lies in storage that was ever written.
  virtual std::vector<double> written_shares(const std::string& name,
                                             std::optional<std::int64_t> axis) const = 0;

  /// The stored numbers cast to `type`, and never rescaled. An integer `type` refuses values that
  /// it cannot hold exactly.
  at::Tensor read(const std::string& name, at::ScalarType type = at::kFloat) const;
  /// The same for `count` entries of the leading axis: [count, ...].
  at::Tensor read_rows(const std::string& name, std::int64_t first, std::int64_t count,
                       at::ScalarType type = at::kFloat) const;
  /// `count` entries along `axis`, as float32, float64 or int64: whichever loses nothing.
  virtual at::Tensor read_slice(const std::string& name, std::int64_t axis, std::int64_t first,
                                std::int64_t count) const = 0;
  /// Of fixed or variable length. A scalar gives one string.
  virtual std::vector<std::string> read_strings(const std::string& name) const = 0;

  /// A group's attributes, or a data set's, as an object of strings, numbers and flat lists of
  /// them. Attributes of other types are null. With `only`, the others are not read.
  Json attributes(const std::string& name = "/", const std::vector<std::string>& only = {}) const {
    return read_attributes(name, only);
  }

 protected:
  /// As read_slice() gives numbers.
  virtual at::Tensor read_whole(const std::string& name) const = 0;
  virtual Json read_attributes(const std::string& name,
                               const std::vector<std::string>& only) const = 0;

  Path path_;
};

/// Whether it has a suffix of NumPy's or PyTorch's.
bool has_tensor_suffix(const Path& path);

/// By that suffix, and else as HDF5. A folder stands for its .npy files, each named by its stem.
/// Without `caches_chunks`, HDF5 unpacks a chunk for each read.
std::shared_ptr<const ArrayFile> open_array_file(const Path& path, bool caches_chunks = true);

}  // namespace fovea
