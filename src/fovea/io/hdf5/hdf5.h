#pragma once

#include <ATen/ATen.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"
#include "fovea/io/hdf5/array_file.h"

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

/// An open file, which is only read. A name may start with a slash.
class Hdf5Reader : public ArrayFile {
 public:
  explicit Hdf5Reader(const Path& path, std::size_t chunk_cache_bytes = kHdf5ChunkCacheBytes);
  Hdf5Reader(const Hdf5Reader&) = delete;
  Hdf5Reader& operator=(const Hdf5Reader&) = delete;
  ~Hdf5Reader() override;

  /// Those of all groups, without MATLAB's own `#refs#` and `#subsystem#`.
  std::vector<Hdf5Dataset> datasets() const override;
  bool has(const std::string& name) const override;
  bool has_group(const std::string& name) const override;
  Hdf5Dataset describe(const std::string& name) const override;
  Hdf5Storage storage(const std::string& name) const override;
  std::vector<double> written_shares(const std::string& name,
                                     std::optional<std::int64_t> axis) const override;
  at::Tensor read_slice(const std::string& name, std::int64_t axis, std::int64_t first,
                        std::int64_t count) const override;
  std::vector<std::string> read_strings(const std::string& name) const override;

 private:
  struct Open;

  at::Tensor read_whole(const std::string& name) const override;
  Json read_attributes(const std::string& name,
                       const std::vector<std::string>& only) const override;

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
