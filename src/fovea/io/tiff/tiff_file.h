#pragma once

#include <tiffio.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// What libtiff had to say, in place of its printing to the terminal.
struct TiffComplaints {
  std::string last_error;
  /// A warning which means that libtiff went on without some of the file.
  std::string data_loss;
};

/// An open libtiff handle. Fields are those of its current page.
class TiffFile {
 public:
  /// For reading. Throws as require() does.
  explicit TiffFile(const Path& path);
  /// `mode` is TIFFOpen's. get() is null if the file does not open.
  TiffFile(const Path& path, const char* mode);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile();

  TIFF* get() const { return handle_; }
  const TiffComplaints& complaints() const { return complaints_; }
  std::uint64_t bytes() const { return bytes_; }

  /// Throws InputError, with libtiff's cause, after a failure or a loss of data.
  void require(bool succeeded) const;
  /// To the page whose directory starts at this byte. A page's number would be counted up to.
  void turn_to(std::uint64_t directory) const;

  /// One of libtiff's own fields, of exactly its type.
  template <typename Value>
  Value field(std::uint32_t tag, Value absent) const {
    Value value = absent;
    TIFFGetField(handle_, tag, &value);
    return value;
  }
  std::string description() const;

  /// Fields that libtiff may not know. They are empty if absent or of another type.
  std::vector<double> doubles(std::uint32_t tag) const;
  std::vector<std::uint16_t> shorts(std::uint32_t tag) const;
  std::string text(std::uint32_t tag) const;
  void set_doubles(std::uint32_t tag, std::span<const double> values) const;
  void set_shorts(std::uint32_t tag, std::span<const std::uint16_t> values) const;
  void set_text(std::uint32_t tag, const std::string& value) const;

 private:
  TiffComplaints complaints_;
  TIFF* handle_ = nullptr;
  std::uint64_t bytes_ = 0;
};

}  // namespace fovea
