// The HDF5 file that `predict` writes and `score` reads.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/hdf5/hdf5_fields.h"
#include "fovea/tasks/diffusion/scores/grid.h"

namespace fovea::diffusion {

/// All of the file but the fields.
struct SamplesHeader {
  /// One for each condition. Another tool's file may have none of the three, and version 1 has no
  /// checksums. Those are field_checksum()'s.
  std::vector<std::string> sources;
  std::vector<std::int64_t> labels;
  std::vector<std::uint64_t> checksums;
  /// Everything that the samples depend on. Null in another tool's file.
  Json job;
  /// The model's.
  std::optional<Grid> grid;
};

/// Its /samples, and their /mean and /std, have no axis for a single channel.
class SamplesWriter {
 public:
  /// `shape` is that of one condition's samples: [S, C, H, W].
  SamplesWriter(const Path& path, at::IntArrayRef shape);

  void add(const at::Tensor& samples);
  /// `header` lists the conditions in the order in which they were added.
  void commit(const SamplesHeader& header);

 private:
  Hdf5Writer file_;
};

/// Empty unless Fovea wrote this file.
std::optional<Json> samples_file_job(const Path& path);

/// Takes /samples as [conditions, H, W], [conditions, S, H, W] or [conditions, S, C, H, W].
class SamplesFile {
 public:
  /// `sample_axis` is for a file of MATLAB's, whose conditions may come last.
  SamplesFile(const Path& path, const std::string& sample_axis);

  const Path& path() const { return fields_.path; }
  const SamplesHeader& header() const { return header_; }
  std::int64_t conditions() const { return shape_[0]; }
  std::int64_t channels() const { return shape_[2]; }
  std::vector<std::int64_t> sides() const { return {shape_[3], shape_[4]}; }
  /// float32 [S, C, H, W], with NaN for no data. Refuses a row that was never written.
  at::Tensor read(const Hdf5FieldReader& files, std::int64_t condition) const;

 private:
  Hdf5Fields fields_;
  std::vector<bool> unwritten_;
  SamplesHeader header_;
  std::vector<std::int64_t> shape_;
};

}  // namespace fovea::diffusion
