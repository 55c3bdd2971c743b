// The samples of a variable as they are meant: unpacked, upright, and with NaN for no data.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/base/recent_items.h"
#include "fovea/io/hdf5/block_cache.h"
#include "fovea/io/hdf5/sample_axis.h"

namespace fovea {

/// All that is needed to read them. It keeps no file open.
struct Hdf5Fields {
  Path path;
  Hdf5Variable variable;
  /// From 0, in the variable's shape. Without one, the variable is one sample.
  std::optional<std::int64_t> sample_axis;
  Hdf5Storage storage;
  /// The file's, when it was located.
  std::filesystem::file_time_type written_at;

  std::int64_t count() const { return sample_axis ? variable.shape[*sample_axis] : 1; }
  /// Of one sample.
  std::vector<std::int64_t> shape() const { return field_shape(variable, sample_axis); }
};

Hdf5Fields locate_fields(const ArrayFile& file, const Hdf5Variable& variable,
                         std::optional<std::int64_t> sample_axis);

/// For each sample, whether it was never written: wholly, or in a part that would pass for data.
/// Throws InputError where a filter, or another file that holds the values, is missing.
std::vector<bool> unwritten_samples(const ArrayFile& file, const Hdf5Fields& fields);

/// Throws InputError if the file has been written to since it was located.
void require_unchanged(const Hdf5Fields& fields);

/// Reads single samples in any order, at a cost that does not depend on the chunks or on the number
/// of files, and with a few files open. Thread-safe.
class Hdf5FieldReader {
 public:
  explicit Hdf5FieldReader(std::int64_t memory_bytes = std::int64_t{128} << 20)
      : blocks_(memory_bytes) {}

  /// Dense float32, of the shape `fields.shape()`.
  at::Tensor read(const Hdf5Fields& fields, std::int64_t sample) const;
  std::int64_t blocks_unpacked() const { return blocks_.blocks_made(); }

 private:
  RecentItems<Path, std::shared_ptr<const ArrayFile>> files_{4};
  mutable BlockCache blocks_;
};

}  // namespace fovea
