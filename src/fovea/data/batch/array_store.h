#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <mutex>

#include "fovea/base/files/descriptor.h"
#include "fovea/data/box.h"

namespace fovea {

/// Keeps arrays [depth, height, width, channels] of which only parts are read: in memory until the
/// budget is spent, and then in a file without a name, in $TMPDIR or /var/tmp. So not even a kill
/// leaves anything behind. Thread-safe.
class ArrayStore {
 public:
  struct Entry {
    /// On the meta device, and so without values, if they are in the file.
    at::Tensor array;
    std::int64_t offset = 0;
  };

  explicit ArrayStore(std::int64_t budget_mb) : room_bytes_(budget_mb << 20) {}

  Entry put(const at::Tensor& array);
  /// A copy, with zeros where the box reaches beyond the array.
  at::Tensor part(const Entry& entry, const VoxelBox& box) const;
  std::int64_t file_bytes() const { return file_bytes_; }

 private:
  at::Tensor read_part(const Entry& entry, const VoxelBox& box) const;

  std::mutex mutex_;
  std::int64_t room_bytes_;
  std::int64_t file_bytes_ = 0;
  Path folder_;
  std::unique_ptr<Descriptor> file_;
};

}  // namespace fovea
