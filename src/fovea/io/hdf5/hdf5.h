#pragma once

#include <ATen/ATen.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/json.h"

namespace fovea {

/// The most values that one read may ask for. Larger data sets are read by rows.
constexpr std::int64_t kMostHdf5Values = std::int64_t{1} << 31;
constexpr std::int64_t kMostHdf5Strings = 100'000'000;
constexpr std::int64_t kMostHdf5Rows = 100'000'000;
/// Reading by rows would otherwise expand a large compressed chunk once for each of its rows.
constexpr std::size_t kHdf5ChunkCacheBytes = std::size_t{256} << 20;

/// By content, also behind a user block as in MATLAB's files. False for what cannot be read.
bool is_hdf5_file(const Path& path);
/// Throws InputError, with the way to save it anew, for MATLAB before 7.3, netCDF-3 and HDF4.
void refuse_formats_before_hdf5(const Path& path);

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

/// Gives axes and values as they are stored; hdf5_fields.h gives them as they are meant.
/// An open file, which is only read. One reader, or many, may be used from several threads.
/// Every failure is an InputError that starts with the path. A name may start with a slash.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const Path& path, std::size_t chunk_cache_bytes = kHdf5ChunkCacheBytes);
  Hdf5Reader(const Hdf5Reader&) = delete;
  Hdf5Reader& operator=(const Hdf5Reader&) = delete;
  ~Hdf5Reader();

  const Path& path() const { return path_; }
  /// Those of all groups, sorted by name, without MATLAB's own `#refs#` and `#subsystem#`.
  std::vector<Hdf5Dataset> datasets() const;
  bool has(const std::string& name) const;
  bool has_group(const std::string& name) const;
  /// Here and below, the error for a missing name lists those that exist.
  Hdf5Dataset describe(const std::string& name) const;
  Hdf5Storage storage(const std::string& name) const;
  /// For each entry along `axis`, or without one for the whole: the share of it, from 0 to 1, that
  /// lies in storage that was ever written.
  std::vector<double> written_shares(const std::string& name,
                                     std::optional<std::int64_t> axis) const;

  /// The stored numbers cast to `type`, and never rescaled. An integer `type` refuses values that
  /// it cannot hold exactly.
  at::Tensor read(const std::string& name, at::ScalarType type = at::kFloat) const;
  /// The same for `count` entries of the leading axis: [count, ...].
  at::Tensor read_rows(const std::string& name, std::int64_t first, std::int64_t count,
                       at::ScalarType type = at::kFloat) const;
  /// `count` entries along `axis`, as float32, float64 or int64: whichever loses nothing.
  at::Tensor read_slice(const std::string& name, std::int64_t axis, std::int64_t first,
                        std::int64_t count) const;
  /// Of fixed or variable length. A scalar gives one string.
  std::vector<std::string> read_strings(const std::string& name) const;

  /// A group's attributes, or a data set's, as an object of strings, numbers and flat lists of
  /// them. Attributes of other types are null. With `only`, the others are not read.
  Json attributes(const std::string& name = "/", const std::vector<std::string>& only = {}) const;

 private:
  struct Open;
  Path path_;
  std::unique_ptr<Open> open_;
};

/// A new file, which appears only on commit(), like a DurableFile. The same calls give the same
/// bytes. Tensors may be float32, float64, int32, int64 or uint8, with any strides.
class Hdf5Writer {
 public:
  explicit Hdf5Writer(const Path& path);
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;
  ~Hdf5Writer();

  void write(const std::string& name, const at::Tensor& values);
  /// Adds rows: [count, ...] along the leading axis. The first call fixes the other axes and type.
  void append(const std::string& name, const at::Tensor& rows);
  void write_strings(const std::string& name, const std::vector<std::string>& values);
  /// On the root, once per name. The value is a string or a number.
  void set_attribute(const std::string& name, const Json& value);
  void commit();

 private:
  struct Open;
  Path path_;
  DurableFile file_;
  std::unique_ptr<Open> open_;
};

}  // namespace fovea
