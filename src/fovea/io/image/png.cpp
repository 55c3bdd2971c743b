#include <ATen/ATen.h>
#include <png.h>

#include <bit>
#include <functional>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

// libpng asks only that an error handler never returns, so these throw in place of a long jump.
[[noreturn]] void fail_reading_png(png_structp png, png_const_charp cause) {
  if (std::feof(static_cast<std::FILE*>(png_get_error_ptr(png))) != 0) {
    throw InputError("truncated PNG: the file ends before the image does");
  }
  throw InputError("damaged PNG: {}", cause);
}

[[noreturn]] void fail_writing_png(png_structp /*png*/, png_const_charp cause) {
  throw Error("cannot encode a PNG: {}", cause);
}

void ignore_png_warning(png_structp /*png*/, png_const_charp /*cause*/) {}

/// Owns libpng's two structures.
struct PngHandles {
  bool writing;
  png_structp png;
  png_infop info;

  PngHandles(bool for_writing, png_structp created)
      : writing(for_writing), png(created), info(png_create_info_struct(created)) {}
  PngHandles(const PngHandles&) = delete;
  PngHandles& operator=(const PngHandles&) = delete;
  ~PngHandles() {
    if (writing) {
      png_destroy_write_struct(&png, &info);
    } else {
      png_destroy_read_struct(&png, &info, nullptr);
    }
  }
};

class PngReader {
 public:
  PngReader(const Path& path, bool as_labels)
      : stream_(open_stream(path)),
        handles_(false, png_create_read_struct(PNG_LIBPNG_VER_STRING, stream_.get(),
                                               fail_reading_png, ignore_png_warning)) {
    png_structp png = handles_.png;
    png_infop info = handles_.info;
    png_init_io(png, stream_.get());
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Text and colour profiles are of no use here, and may unpack to any size.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(png, info);
    shape_ = {1, png_get_image_height(png, info), png_get_image_width(png, info), 1, orientation()};
    require_within_limits(shape_, 1);
    require_plausible_size(
        static_cast<double>(png_get_rowbytes(png, info)) * static_cast<double>(shape_.height),
        static_cast<double>(std::filesystem::file_size(path)), kBestDeflateRatio);
    if (as_labels) {
      png_set_packing(png);
    } else {
      png_set_expand(png);
    }
    if constexpr (std::endian::native == std::endian::little) {
      png_set_swap(png);
    }
    png_read_update_info(png, info);
    shape_.channels = png_get_channels(png, info);
  }

  const StoredShape& shape() const { return shape_; }

  Image read() {
    const bool deep = png_get_bit_depth(handles_.png, handles_.info) == 16;
    PixelCanvas canvas(shape_, deep ? at::kUInt16 : at::kByte);
    if (png_get_interlace_type(handles_.png, handles_.info) == PNG_INTERLACE_NONE) {
      read_pass(canvas, 0, 1, 0, 1);
    } else {
      for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; ++pass) {
        read_pass(canvas, PNG_PASS_START_ROW(pass), PNG_PASS_ROW_OFFSET(pass),
                  PNG_PASS_START_COL(pass), PNG_PASS_COL_OFFSET(pass));
      }
    }
    png_read_end(handles_.png, nullptr);
    Image image = canvas.image();
    image.full_scale = deep ? 65535 : 255;
    image.has_alpha = shape_.channels % 2 == 0;
    return image;
  }

 private:
  int orientation() const {
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(handles_.png, handles_.info, &size, &exif) == 0) {
      return 1;
    }
    return exif_orientation({reinterpret_cast<const char*>(exif), size});
  }

  void read_pass(PixelCanvas& canvas, int first_row, int row_step, int first_column,
                 int column_step) const {
    const std::int64_t count = (shape_.width - first_column + column_step - 1) / column_step;
    std::vector<png_byte> pixels(canvas.row_bytes());
    for (std::int64_t row = first_row; count > 0 && row < shape_.height; row += row_step) {
      png_read_row(handles_.png, pixels.data(), nullptr);
      canvas.put(0, row, first_column, count, pixels.data(), column_step);
    }
  }

  FileStream stream_;
  PngHandles handles_;
  StoredShape shape_;
};

using PngSink = std::function<void(std::string_view)>;

void append_png_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  (*static_cast<PngSink*>(png_get_io_ptr(png)))({reinterpret_cast<const char*>(bytes), count});
}

int png_colour_type(std::int64_t channels) {
  return (channels >= 3 ? PNG_COLOR_MASK_COLOR : 0) |
         (channels % 2 == 0 ? PNG_COLOR_MASK_ALPHA : 0);
}

void set_png_spacing(const PngHandles& handles, const Vector3& millimetres) {
  const auto per_metre = [](double size) {
    return static_cast<png_uint_32>(
        std::clamp(std::round(1000 / size), 1.0, 1.0 * PNG_UINT_31_MAX));
  };
  png_set_pHYs(handles.png, handles.info, per_metre(millimetres[0]), per_metre(millimetres[1]),
               PNG_RESOLUTION_METER);
}

void encode_png(const at::Tensor& pixels, const Place& place, PngSink sink) {
  const bool deep = pixels.scalar_type() == at::kUInt16;
  if (pixels.dim() != 3 || pixels.size(2) < 1 || pixels.size(2) > 4 ||
      (!deep && pixels.scalar_type() != at::kByte)) {
    throw Error("a PNG takes [height, width, 1 to 4] values of uint8 or uint16");
  }
  const PngHandles handles(true, png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr,
                                                         fail_writing_png, ignore_png_warning));
  png_structp png = handles.png;
  png_set_write_fn(png, &sink, append_png_bytes, [](png_structp) {});
  png_set_compression_buffer_size(png, 1 << 18);
  png_set_compression_level(png, 1);
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
  png_set_IHDR(png, handles.info, pixels.size(1), pixels.size(0), deep ? 16 : 8,
               png_colour_type(pixels.size(2)), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE,
               PNG_FILTER_TYPE_BASE);
  if (place.geometry) {
    set_png_spacing(handles, place.geometry->spacing());
  }
  png_write_info(png, handles.info);
  if constexpr (std::endian::native == std::endian::little) {
    png_set_swap(png);
  }
  for (std::int64_t row = 0; row < pixels.size(0); ++row) {
    const at::Tensor values = pixels[row].cpu().contiguous();
    png_write_row(png, static_cast<png_const_bytep>(values.const_data_ptr()));
  }
  png_write_end(png, nullptr);
}

}  // namespace

StoredShape read_png_shape(const Path& path) { return PngReader(path, false).shape(); }

Image read_png(const Path& path, const ImageReadOptions& options) {
  return PngReader(path, options.as_labels).read();
}

void write_png_pixels(const Path& path, const at::Tensor& pixels, const Place& place) {
  DurableFile file(path);
  encode_png(pixels, place, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

std::string png_bytes(const at::Tensor& pixels) {
  std::string all;
  encode_png(pixels, {}, [&](std::string_view bytes) { all += bytes; });
  return all;
}

}  // namespace fovea
