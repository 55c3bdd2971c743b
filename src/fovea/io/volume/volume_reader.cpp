#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "fovea/base/error.h"
#include "fovea/io/image/no_data.h"
#include "fovea/io/image/tensor_pieces.h"
#include "fovea/io/volume/voxel_stream.h"

namespace fovea {
namespace {

bool is_scaled(const VolumeHeader& header) { return header.slope != 1 || header.intercept != 0; }

at::ScalarType decoded_voxel_type(const VolumeHeader& header, bool as_labels) {
  if (is_scaled(header) || at::isFloatingType(header.type)) {
    return at::kFloat;
  }
  if (header.type == at::kByte || header.type == at::kUInt16) {
    return header.type;
  }
  return as_labels ? at::kInt : at::kFloat;
}

/// The stored values of all a header's files, one after another.
class VoxelReader {
 public:
  /// Throws, before any voxel is read, if a file is too short.
  explicit VoxelReader(const VolumeHeader& header) : header_(header) {
    const StoredShape& shape = header.shape;
    const std::int64_t values = shape.frames * shape.height * shape.width * shape.channels;
    if (values % std::ssize(header.files) != 0) {
      throw InputError("the header contradicts itself: {} voxels do not divide among {} files",
                       values, header.files.size());
    }
    values_in_file_ = values / std::ssize(header.files);
    for (const Path& file : header.files) {
      open(file);
    }
    stream_.reset();
  }

  at::Tensor next(std::int64_t count) {
    at::Tensor values = at::empty({count}, is_text() ? at::kDouble : header_.type);
    for (std::int64_t done = 0; done < count;) {
      if (!stream_) {
        open(header_.files.at(next_file_++));
      }
      const std::int64_t part = std::min(count - done, left_in_file_);
      fill(values.narrow(0, done, part));
      done += part;
      left_in_file_ -= part;
      if (left_in_file_ == 0) {
        surplus_ += is_text() ? 0 : stream_->finish();
        stream_.reset();
      }
    }
    return values;
  }

  std::int64_t surplus_bytes() const { return surplus_; }

 private:
  bool is_text() const { return header_.start.coding == VoxelCoding::text; }

  void open(const Path& file) {
    stream_.emplace(file, header_.start,
                    values_in_file_ * static_cast<std::int64_t>(at::elementSize(header_.type)));
    left_in_file_ = values_in_file_;
  }

  void fill(const at::Tensor& values) {
    if (is_text()) {
      std::generate_n(values.data_ptr<double>(), values.numel(),
                      [&] { return stream_->read_number(); });
      return;
    }
    const std::span bytes(static_cast<char*>(values.data_ptr()), values.nbytes());
    stream_->read(bytes);
    const std::int64_t size = values.element_size();
    for (auto value = bytes.begin(); header_.big_endian && value != bytes.end(); value += size) {
      std::reverse(value, value + size);
    }
  }

  const VolumeHeader& header_;
  std::optional<VoxelStream> stream_;
  std::size_t next_file_ = 0;
  std::int64_t values_in_file_ = 0;
  std::int64_t left_in_file_ = 0;
  std::int64_t surplus_ = 0;
};

/// For stored values that are wider than their whole-numbered target.
void require_exact_copy(const at::Tensor& stored, const at::Tensor& copy) {
  if (!at::equal(stored.to(at::kDouble), copy.to(at::kDouble))) {
    throw InputError("some voxels are no whole numbers within the range of {}",
                     c10::getDtypeNames(copy.scalar_type()).first);
  }
}

}  // namespace

Image read_voxels(const VolumeHeader& header, const ImageReadOptions& options) {
  const at::ScalarType type = decoded_voxel_type(header, options.as_labels);
  require_within_limits(header.shape, static_cast<std::int64_t>(at::elementSize(type)));
  if (!std::isfinite(header.intercept)) {
    throw InputError("damaged: the header's intercept is {}", header.intercept);
  }
  VoxelReader voxels(header);
  Image image = PixelCanvas(header.shape, type).image();
  bool has_nan = false;
  for_each_piece(image.pixels.movedim(3, 3 - header.channel_axis), [&](const at::Tensor& piece) {
    const at::Tensor stored = voxels.next(piece.numel()).view(piece.sizes());
    piece.copy_(is_scaled(header) ? stored.to(at::kDouble) * header.slope + header.intercept
                                  : stored);
    if (type == at::kFloat) {
      has_nan = has_nan || (stored.is_floating_point() && stored.isnan().any().item<bool>());
    } else if (stored.scalar_type() != type && stored.element_size() >= 4) {
      require_exact_copy(stored, piece);
    }
  });
  image.full_scale = type == at::kByte ? 255 : type == at::kUInt16 ? 65535 : 0;
  image.has_alpha = header.has_alpha;
  image.described = header.described;
  image.described.has_depth = header.shape.frames > 1;
  if (has_nan) {
    // As SPM and other tools mark what lies outside a mask or the field of view.
    image.described.no_data = kNanIsNoData;
  }
  if (voxels.surplus_bytes() > 0) {
    image.described.passed_over.push_back(
        fmt::format("{} bytes after the voxels", voxels.surplus_bytes()));
  }
  return image;
}

}  // namespace fovea
