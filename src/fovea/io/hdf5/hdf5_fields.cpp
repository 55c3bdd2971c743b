#include "fovea/io/hdf5/hdf5_fields.h"

#include <algorithm>

#include "fovea/base/error.h"

namespace fovea {
namespace {

constexpr std::int64_t kMostBlockValues = std::int64_t{1} << 23;
/// Each row of a virtual data set may open a file of its own.
constexpr std::int64_t kVirtualBlockRows = 64;

std::int64_t stored_axis(const Hdf5Variable& variable, std::int64_t axis) {
  return variable.is_reversed ? std::ssize(variable.shape) - 1 - axis : axis;
}

/// How many samples cost about as much to read as one of them does.
std::int64_t samples_in_block(const Hdf5Fields& fields) {
  if (!fields.sample_axis) {
    return 1;
  }
  const Hdf5Storage& storage = fields.storage;
  const std::int64_t axis = stored_axis(fields.variable, *fields.sample_axis);
  std::int64_t samples = 1;
  if (storage.is_virtual) {
    samples = kVirtualBlockRows;
  } else if (storage.is_compressed || axis != 0) {
    // Along a later axis, a sample's values are strewn among the others'.
    samples = storage.chunk.empty() ? fields.count() : storage.chunk[axis];
  }
  const std::int64_t values = std::max<std::int64_t>(c10::multiply_integers(fields.shape()), 1);
  return std::max<std::int64_t>(std::min(samples, kMostBlockValues / values), 1);
}

/// [count, ...].
at::Tensor read_field_block(const ArrayFile& file, const Hdf5Fields& fields, std::int64_t first,
                            std::int64_t count) {
  const Hdf5Variable& variable = fields.variable;
  std::vector<std::int64_t> order = field_axes(variable, fields.sample_axis);
  std::vector<std::int64_t> expected = fields.shape();
  if (fields.sample_axis) {
    order.insert(order.begin(), *fields.sample_axis);
    expected.insert(expected.begin(), count);
  }
  for (std::int64_t& axis : order) {
    axis = stored_axis(variable, axis);
  }
  const at::Tensor stored =
      file.read_slice(variable.name, order[0], fields.sample_axis ? first : 0, expected[0]);
  if (stored.dim() != std::ssize(order) || stored.permute(order).sizes() != expected) {
    throw InputError("{}: has changed since the data were checked", fields.path.string());
  }
  const at::Tensor values = unpacked(stored, variable.packing).permute(order).contiguous();
  return fields.sample_axis ? values : values.unsqueeze(0);
}

/// A writer that stopped within a chunk has left the rest of that chunk at the fill value.
void mark_rest_of_chunks(const ArrayFile& file, const Hdf5Fields& fields,
                         std::vector<bool>& unwritten) {
  const std::int64_t axis = stored_axis(fields.variable, *fields.sample_axis);
  const std::int64_t chunk = fields.storage.chunk[axis];
  const double fill = fields.storage.fill;
  const auto is_all_fill = [&](std::int64_t sample) {
    const at::Tensor values = file.read_slice(fields.variable.name, axis, sample, 1);
    return (std::isnan(fill) ? values.isnan() : values == fill).all().item<bool>();
  };
  for (std::int64_t edge = chunk; edge < fields.count(); edge += chunk) {
    for (std::int64_t sample = edge - 1;
         unwritten[edge] && sample > edge - chunk && !unwritten[sample] && is_all_fill(sample);
         --sample) {
      unwritten[sample] = true;
    }
  }
}

}  // namespace

Hdf5Fields locate_fields(const ArrayFile& file, const Hdf5Variable& variable,
                         std::optional<std::int64_t> sample_axis) {
  std::error_code gone;
  return {file.path(), variable,
          sample_axis ? std::optional(axis_from_start(variable, *sample_axis)) : std::nullopt,
          file.storage(variable.name), std::filesystem::last_write_time(file.path(), gone)};
}

std::vector<bool> unwritten_samples(const ArrayFile& file, const Hdf5Fields& fields) {
  const Hdf5Variable& variable = fields.variable;
  const std::vector<double> shares = file.written_shares(
      variable.name, fields.sample_axis ? std::optional(stored_axis(variable, *fields.sample_axis))
                                        : std::nullopt);
  const bool gaps_are_no_data =
      variable.packing.has_no_data &&
      std::isnan(unpacked(at::scalar_tensor(fields.storage.fill, at::kDouble), variable.packing)
                     .item<float>());
  std::vector<bool> unwritten(shares.size());
  std::transform(shares.begin(), shares.end(), unwritten.begin(),
                 [&](double share) { return gaps_are_no_data ? share == 0 : share < 1 - 1e-9; });
  if (fields.sample_axis && !fields.storage.chunk.empty()) {
    mark_rest_of_chunks(file, fields, unwritten);
  }
  return unwritten;
}

void require_unchanged(const Hdf5Fields& fields) {
  if (std::error_code gone;
      std::filesystem::last_write_time(fields.path, gone) != fields.written_at) {
    throw InputError("{}: has changed while it was read; wait until it is written",
                     fields.path.string());
  }
}

at::Tensor Hdf5FieldReader::read(const Hdf5Fields& fields, std::int64_t sample) const {
  const std::int64_t block = samples_in_block(fields);
  const std::int64_t first = sample - (sample % block);
  const auto read_block = [&] {
    // Blocks take the place of the library's cache, which each data set would have to itself.
    const auto file =
        files_.get(fields.path, [path = fields.path] { return open_array_file(path, false); });
    return read_field_block(*file, fields, first, std::min(block, fields.count() - first));
  };
  if (block == 1) {
    return read_block()[0];
  }
  return blocks_.row(fmt::format("{}\n{}\n{}", fields.path.string(), fields.variable.name, first),
                     sample - first, read_block);
}

}  // namespace fovea
