// The HDF5 file that `predict` writes and `score` reads.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/hdf5/hdf5.h"

namespace fovea::diffusion {

/// All of the file but the fields.
struct SamplesHeader {
  /// One for each condition. Another tool's file may have neither.
  std::vector<std::string> sources;
  std::vector<std::int64_t> labels;
  /// Everything that the samples depend on. Null in another tool's file.
  Json job;
};

/// `samples_of` gives each condition's fields in turn, as [S, C, H, W]; `shape` is that shape.
/// The file's /samples has no axis for a single channel.
void write_samples_file(const Path& path, const SamplesHeader& header, at::IntArrayRef shape,
                        const std::function<at::Tensor(std::int64_t condition)>& samples_of);

/// Empty unless `predict` wrote this file.
std::optional<Json> samples_file_job(const Path& path);

/// Takes /samples as [conditions, H, W], [conditions, S, H, W] or [conditions, S, C, H, W].
class SamplesFile {
 public:
  explicit SamplesFile(const Path& path);

  const Path& path() const { return file_.path(); }
  const SamplesHeader& header() const { return header_; }
  std::int64_t conditions() const { return shape_[0]; }
  /// float32 [S, C, H, W]. Refuses values that are not finite.
  at::Tensor read(std::int64_t condition) const;

 private:
  Hdf5Reader file_;
  SamplesHeader header_;
  std::vector<std::int64_t> shape_;
};

}  // namespace fovea::diffusion
