#include <ATen/ATen.h>
#include <tiffio.h>

#include <algorithm>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/image/tiff_file.h"
#include "fovea/io/image/tiff_samples.h"

namespace fovea {
namespace {

struct TiffPage {
  StoredShape shape;
  TiffSamples samples;
  bool has_alpha = false;
  bool planar = false;
  /// A rare colour space, which libtiff turns into 8-bit RGB.
  bool rendered = false;

  bool stacks_with(const TiffPage& other) const {
    return shape.height == other.shape.height && shape.width == other.shape.width &&
           shape.channels == other.shape.channels && shape.orientation == other.shape.orientation &&
           samples.type() == other.samples.type() &&
           samples.full_scale() == other.samples.full_scale();
  }
};

template <typename Value>
Value tiff_field(TIFF* tiff, std::uint32_t tag, Value absent) {
  Value value = absent;
  TIFFGetField(tiff, tag, &value);
  return value;
}

TiffSamples read_tiff_samples(TIFF* tiff) {
  TiffSamples samples{.count = tiff_field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
                      .bits = tiff_field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE, 1)};
  const auto format = tiff_field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  bool known = format <= SAMPLEFORMAT_VOID && samples.bits >= 1 &&
               (samples.bits <= 32 || samples.bits == 64);
  if (format == SAMPLEFORMAT_IEEEFP) {
    samples.numbers = TiffNumbers::floating;
    known = samples.bits == 16 || samples.bits == 32 || samples.bits == 64;
  } else if (format == SAMPLEFORMAT_INT) {
    samples.numbers = TiffNumbers::signed_integer;
  }
  if (!known) {
    throw InputError(
        "TIFF samples of {} bits in format {} are not supported; expected real numbers",
        samples.bits, format);
  }
  return samples;
}

bool ends_in_tiff_alpha(TIFF* tiff) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  // Some writers call every band after the third alpha.
  return TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1 && count == 1 &&
         kinds[0] != EXTRASAMPLE_UNSPECIFIED;
}

void read_tiff_colours(TIFF* tiff, TiffPage& page) {
  TiffSamples& samples = page.samples;
  const auto space = tiff_field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const auto compression = tiff_field<std::uint16_t>(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  const bool countable = samples.type() != at::kFloat && !page.planar;
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if (space == PHOTOMETRIC_MINISBLACK || space == PHOTOMETRIC_RGB) {
    samples.colours = TiffColours::direct;
  } else if (space == PHOTOMETRIC_MINISWHITE) {
    samples.colours =
        samples.type() == at::kFloat ? TiffColours::direct : TiffColours::white_is_zero;
  } else if (space == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !page.planar) {
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  } else if (space == PHOTOMETRIC_SEPARATED && countable && samples.count >= 4) {
    samples.colours = TiffColours::inks;
  } else if (space == PHOTOMETRIC_PALETTE && countable &&
             TIFFGetField(tiff, TIFFTAG_COLORMAP, &red, &green, &blue) == 1) {
    samples.colours = TiffColours::palette;
    set_tiff_palette(samples, red, green, blue);
  } else if (samples.bits <= 8) {
    page.rendered = true;
    samples = {.count = 3};
  } else {
    throw InputError("a TIFF of {} bits in colour space {} is not supported", samples.bits, space);
  }
  page.has_alpha = !page.rendered && !samples.mixes() && ends_in_tiff_alpha(tiff);
}

TiffPage describe_tiff_page(TIFF* tiff) {
  TiffPage page{.samples = read_tiff_samples(tiff)};
  page.planar = page.samples.count > 1 &&
                tiff_field<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  if (tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGEDEPTH, 1) > 1) {
    throw InputError("a TIFF with a volume in one page is not supported; save a page per slice");
  }
  read_tiff_colours(tiff, page);
  page.shape = {1, tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH, 0),
                tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH, 0), page.samples.channels(),
                tiff_field<std::uint16_t>(tiff, TIFFTAG_ORIENTATION, 1)};
  return page;
}

double best_tiff_ratio(std::uint16_t compression) {
  switch (compression) {
    case COMPRESSION_NONE:
      return 1;
    case COMPRESSION_PACKBITS:
      return 64;
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_DEFLATE:
      return kBestDeflateRatio;
    case COMPRESSION_LZW:
    case COMPRESSION_JPEG:
      return 4096;
    default:
      return 1 << 16;
  }
}

class TiffReader {
 public:
  // Mode "m" keeps libtiff from mapping the file.
  explicit TiffReader(const Path& path)
      : file_(path, "rm"), file_bytes_(std::filesystem::file_size(path)) {
    require(tiff() != nullptr);
    first_ = describe_tiff_page(tiff());
    require_within_limits(first_.shape, 1);
    require_stored_whole();
    for (tdir_t number = 1; TIFFLastDirectory(tiff()) == 0; ++number) {
      require(TIFFReadDirectory(tiff()) == 1);
      if (is_another_frame()) {
        require_stored_whole();
        frame_pages_.push_back(number);
      } else {
        ++other_pages_;
      }
    }
    first_.shape.frames = std::ssize(frame_pages_);
  }

  const StoredShape& shape() const { return first_.shape; }

  Image read() {
    PixelCanvas canvas(first_.shape, first_.samples.type());
    for (std::int64_t frame = 0; frame < first_.shape.frames; ++frame) {
      if (TIFFCurrentDirectory(tiff()) != frame_pages_[frame]) {
        require(TIFFSetDirectory(tiff(), frame_pages_[frame]) == 1);
      }
      const TiffPage page = describe_tiff_page(tiff());
      require(page.stacks_with(first_));
      if (page.rendered) {
        render_page(page, frame, canvas);
      } else {
        read_page(page, frame, canvas);
      }
    }
    Image image = canvas.image();
    image.full_scale = first_.samples.full_scale();
    image.has_alpha = first_.has_alpha;
    if (other_pages_ > 0) {
      image.described.passed_over.push_back(
          fmt::format("{} pages of another size or type", other_pages_));
    }
    return image;
  }

 private:
  TIFF* tiff() const { return file_.get(); }

  void require(bool succeeded) const {
    const TiffComplaints& complaints = file_.complaints();
    if (!succeeded || !complaints.data_loss.empty()) {
      const std::string& cause = succeeded ? complaints.data_loss : complaints.last_error;
      throw InputError("truncated or damaged TIFF: {}",
                       cause.empty() ? "it does not decode" : cause);
    }
  }

  bool is_another_frame() const {
    const auto role = tiff_field<std::uint32_t>(tiff(), TIFFTAG_SUBFILETYPE, 0);
    return (role & FILETYPE_MASK) == 0 &&
           tiff_field<std::uint32_t>(tiff(), TIFFTAG_IMAGEWIDTH, 0) == first_.shape.width &&
           describe_tiff_page(tiff()).stacks_with(first_);
  }

  void require_stored_whole() const {
    const bool tiled = TIFFIsTiled(tiff()) != 0;
    const std::uint32_t pieces = tiled ? TIFFNumberOfTiles(tiff()) : TIFFNumberOfStrips(tiff());
    double stored = 0;
    for (std::uint32_t piece = 0; piece < pieces; ++piece) {
      const std::uint64_t bytes = TIFFGetStrileByteCount(tiff(), piece);
      if (bytes == 0 || bytes > file_bytes_ ||
          TIFFGetStrileOffset(tiff(), piece) > file_bytes_ - bytes) {
        throw InputError("truncated or damaged TIFF: the file lacks {} {} of {}",
                         tiled ? "tile" : "strip", piece + 1, pieces);
      }
      stored += static_cast<double>(bytes);
    }
    // The last strip of each plane may be short, but no tile is.
    const double decoded =
        tiled ? static_cast<double>(TIFFTileSize64(tiff())) * pieces
              : static_cast<double>(TIFFStripSize64(tiff())) * std::max(pieces / 2, 1U);
    if (decoded > 1 << 24) {
      require_plausible_size(
          decoded, stored,
          best_tiff_ratio(tiff_field<std::uint16_t>(tiff(), TIFFTAG_COMPRESSION, 1)));
    }
  }

  /// A strip may be the whole image, so strips are read as tiles of one row.
  void read_page(const TiffPage& page, std::int64_t frame, PixelCanvas& canvas) const {
    const bool tiled = TIFFIsTiled(tiff()) != 0;
    const std::int64_t height = page.shape.height;
    const std::int64_t width = page.shape.width;
    const std::int64_t tile_height =
        tiled ? tiff_field<std::uint32_t>(tiff(), TIFFTAG_TILELENGTH, 0) : 1;
    const std::int64_t tile_width =
        tiled ? tiff_field<std::uint32_t>(tiff(), TIFFTAG_TILEWIDTH, 0) : width;
    const std::int64_t row_bytes = tiled ? TIFFTileRowSize(tiff()) : TIFFScanlineSize(tiff());
    const int planes = page.planar ? page.samples.count : 1;
    const int pixel_samples = page.samples.count / planes;
    require(tile_height > 0 && tile_width > 0 &&
            row_bytes * 8 >= tile_width * pixel_samples * page.samples.bits);
    std::vector<std::uint8_t> tile(tile_height * row_bytes);
    TiffRowConverter converter(page.samples);
    for (int plane = 0; plane < planes; ++plane) {
      for (std::int64_t top = 0; top < height; top += tile_height) {
        for (std::int64_t left = 0; left < width; left += tile_width) {
          require(tiled ? TIFFReadTile(tiff(), tile.data(), left, top, 0, plane) >= 0
                        : TIFFReadScanline(tiff(), tile.data(), top, plane) == 1);
          const std::int64_t count = std::min(tile_width, width - left);
          for (std::int64_t row = 0; row < std::min(tile_height, height - top); ++row) {
            const void* values = converter.convert(&tile[row * row_bytes], count * pixel_samples);
            if (page.planar) {
              canvas.put_channel(frame, top + row, left, count, plane, values);
            } else {
              canvas.put(frame, top + row, left, count, values);
            }
          }
        }
      }
    }
  }

  void render_page(const TiffPage& page, std::int64_t frame, PixelCanvas& canvas) const {
    const std::int64_t width = page.shape.width;
    std::vector<std::uint32_t> raster(page.shape.height * width);
    // Asking for the page's own orientation leaves the turning to the canvas.
    require(TIFFReadRGBAImageOriented(tiff(), width, page.shape.height, raster.data(),
                                      page.shape.orientation, 1) == 1);
    std::vector<std::uint8_t> rgb(3 * width);
    for (std::int64_t row = 0; row < page.shape.height; ++row) {
      for (std::int64_t column = 0; column < width; ++column) {
        const std::uint32_t pixel = raster[row * width + column];
        rgb[3 * column] = TIFFGetR(pixel);
        rgb[3 * column + 1] = TIFFGetG(pixel);
        rgb[3 * column + 2] = TIFFGetB(pixel);
      }
      canvas.put_row(frame, row, rgb.data());
    }
  }

  TiffFile file_;
  std::uint64_t file_bytes_;
  TiffPage first_;
  std::vector<tdir_t> frame_pages_{0};
  std::int64_t other_pages_ = 0;
};

}  // namespace

StoredShape read_tiff_shape(const Path& path) { return TiffReader(path).shape(); }

Image read_tiff(const Path& path, const ImageReadOptions& /*options*/) {
  return TiffReader(path).read();
}

ImageFileRole read_tiff_role(const Path& /*path*/) { return {}; }

}  // namespace fovea
