#pragma once

#include <string>

#include "fovea/base/files/files.h"

struct tiff;

namespace fovea {

/// What libtiff had to say, in place of its printing to the terminal.
struct TiffComplaints {
  std::string last_error;
  /// A warning which means that libtiff went on without some of the file.
  std::string data_loss;
};

/// An open libtiff handle.
class TiffFile {
 public:
  /// `mode` is TIFFOpen's. get() is null if the file does not open.
  TiffFile(const Path& path, const char* mode);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile();

  tiff* get() const { return handle_; }
  const TiffComplaints& complaints() const { return complaints_; }

 private:
  TiffComplaints complaints_;
  tiff* handle_ = nullptr;
};

}  // namespace fovea
