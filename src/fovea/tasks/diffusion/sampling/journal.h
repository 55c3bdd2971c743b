#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea::diffusion {

/// The samples drawn so far, safe on the disk until the output is whole. The file is one line that
/// names the job, then for each sample its float32 values and their checksum. It is locked while
/// this object lives.
class SampleJournal {
 public:
  /// Carries on with what `path` holds of the same job, up to any damage. Another job's work is
  /// refused, unless `overwrite`. `shape` is one sample's.
  SampleJournal(const Path& path, const Json& job, std::vector<std::int64_t> shape, bool overwrite);
  SampleJournal(const SampleJournal&) = delete;
  SampleJournal& operator=(const SampleJournal&) = delete;
  ~SampleJournal();

  std::int64_t size() const { return size_; }
  /// samples: float32 [N, ...].
  void append(const at::Tensor& samples);
  at::Tensor read(std::int64_t first, std::int64_t count) const;

 private:
  void take_over(bool overwrite);
  std::int64_t offset_of(std::int64_t sample) const;
  /// False if the sample is missing or damaged.
  bool read_into(std::int64_t sample, const at::Tensor& values) const;

  Path path_;
  std::string first_line_;
  std::vector<std::int64_t> shape_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
};

/// Whether the file at `path` is a journal of this job.
bool is_journal_of(const Path& path, const Json& job);

}  // namespace fovea::diffusion
