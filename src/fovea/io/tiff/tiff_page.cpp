#include "fovea/io/tiff/tiff_page.h"

#include <algorithm>
#include <functional>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

TiffSamples read_tiff_samples(const TiffFile& file) {
  TiffSamples samples{.count = file.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1),
                      .bits = file.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)};
  const auto format = file.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  bool known = format <= SAMPLEFORMAT_VOID && samples.bits >= 1 &&
               (samples.bits <= 32 || samples.bits == 64);
  if (format == SAMPLEFORMAT_IEEEFP) {
    samples.numbers = TiffNumbers::floating;
    known = samples.bits == 16 || samples.bits == 32 || samples.bits == 64;
  } else if (format == SAMPLEFORMAT_INT) {
    samples.numbers = TiffNumbers::signed_integer;
  }
  if (!known) {
    throw InputError("unsupported TIFF: samples of {} bits in format {}; expected real numbers",
                     samples.bits, format);
  }
  return samples;
}

bool ends_in_tiff_alpha(const TiffFile& file) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  // Some writers call every band after the third alpha.
  return TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1 && count > 0 &&
         kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED &&
         std::count(kinds, kinds + count, EXTRASAMPLE_UNSPECIFIED) == count - 1;
}

std::uint16_t tiff_compression(const TiffFile& file) {
  return file.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
}

void read_tiff_colours(const TiffFile& file, const TiffReading& reading, TiffPage& page) {
  TiffSamples& samples = page.samples;
  const auto space = file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const bool countable = samples.has_white() && !page.planar;
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if (space == PHOTOMETRIC_MINISBLACK || space == PHOTOMETRIC_RGB || space == PHOTOMETRIC_MASK ||
      (space == PHOTOMETRIC_MINISWHITE && reading.as_labels) ||
      (space == PHOTOMETRIC_PALETTE && (reading.as_labels || reading.palette_is_display))) {
    samples.colours = TiffColours::direct;
  } else if (space == PHOTOMETRIC_MINISWHITE) {
    samples.colours = TiffColours::white_is_zero;
  } else if (space == PHOTOMETRIC_YCBCR && tiff_compression(file) == COMPRESSION_JPEG &&
             !page.planar) {
    TIFFSetField(file.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  } else if (space == PHOTOMETRIC_SEPARATED && countable && samples.count >= 4) {
    samples.colours = TiffColours::inks;
  } else if (space == PHOTOMETRIC_PALETTE && countable &&
             TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 1) {
    samples.colours = TiffColours::palette;
    set_tiff_palette(samples, red, green, blue);
  } else if (samples.bits <= 8) {
    page.rendered = true;
    samples = {.count = 3};
  } else {
    throw InputError("unsupported TIFF: {} bits in colour space {}; expected grey or RGB",
                     samples.bits, space);
  }
  page.has_alpha = !page.rendered && !samples.mixes() && ends_in_tiff_alpha(file);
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

std::string tiff_compression_name(std::uint16_t compression) {
  switch (compression) {
    case 33003:
    case 33004:
    case 33005:
    case 34712:
      return "JPEG 2000";
    case 22610:
    case 34934:
      return "JPEG XR";
    case 34933:
      return "PNG";
    case 50002:
    case 52546:
      return "JPEG XL";
    default:
      const TIFFCodec* codec = TIFFFindCODEC(compression);
      return codec == nullptr ? fmt::format("scheme {}", compression) : codec->name;
  }
}

void require_tiff_page_stored(const TiffFile& file, const TiffPage& page) {
  TIFF* const tiff = file.get();
  const std::uint16_t compression = tiff_compression(file);
  if (TIFFIsCODECConfigured(compression) == 0) {
    throw InputError(
        "unsupported TIFF: it is compressed with {}; save it again, plain or with deflate, LZW or "
        "JPEG",
        tiff_compression_name(compression));
  }
  require_within_limits(page.shape, 1);
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::uint32_t pieces = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  std::uint32_t written = 0;
  double stored = 0;
  for (std::uint32_t piece = 0; piece < pieces; ++piece) {
    if (is_empty_tiff_piece(file, piece)) {
      continue;
    }
    const std::uint64_t bytes = TIFFGetStrileByteCount(tiff, piece);
    if (bytes == 0 || bytes > file.bytes() ||
        TIFFGetStrileOffset(tiff, piece) > file.bytes() - bytes) {
      throw InputError("truncated or damaged TIFF: the file lacks {} {} of {}",
                       tiled ? "tile" : "strip", piece + 1, pieces);
    }
    ++written;
    stored += static_cast<double>(bytes);
  }
  if (page.rendered && written < pieces) {
    throw InputError(
        "unsupported TIFF: it is sparse, in a rare colour space; expected grey or RGB");
  }
  // The last strip of each plane may be short, but no tile is.
  const std::uint32_t whole = tiled || pieces == 1 ? written : written / 2;
  const double decoded =
      static_cast<double>(tiled ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff)) * whole;
  if (decoded > 1 << 24) {
    require_plausible_size(decoded, stored, best_tiff_ratio(compression));
  }
}

TiffDirectory read_tiff_directory(const TiffFile& file, const TiffReading& reading) {
  const auto role = file.field<std::uint32_t>(TIFFTAG_SUBFILETYPE, 0);
  TiffDirectory directory{.offset = TIFFCurrentDirOffset(file.get()),
                          .kind = {.height = file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0),
                                   .width = file.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0)},
                          .is_reduced = (role & FILETYPE_REDUCEDIMAGE) != 0,
                          .is_mask = (role & FILETYPE_MASK) != 0,
                          .description_hash = std::hash<std::string>()(file.description())};
  try {
    const TiffPage page = describe_tiff_page(file, reading);
    directory.kind = kind_of(page);
    require_tiff_page_stored(file, page);
  } catch (const InputError& error) {
    directory.fault = error.what();
  }
  return directory;
}

}  // namespace

TiffPage describe_tiff_page(const TiffFile& file, const TiffReading& reading) {
  TiffPage page{.samples = read_tiff_samples(file)};
  page.samples.as_labels = reading.as_labels;
  page.planar = page.samples.count > 1 &&
                file.field<std::uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  if (file.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) {
    throw InputError("unsupported TIFF: a volume in one page; save a page per slice");
  }
  read_tiff_colours(file, reading, page);
  page.shape = {1, file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0),
                file.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0), page.samples.channels(),
                file.field<std::uint16_t>(TIFFTAG_ORIENTATION, 1)};
  return page;
}

bool is_empty_tiff_piece(const TiffFile& file, std::uint32_t piece) {
  return TIFFGetStrileByteCount(file.get(), piece) == 0 &&
         TIFFGetStrileOffset(file.get(), piece) == 0;
}

TiffPageKind kind_of(const TiffPage& page) {
  return {page.shape.height,      page.shape.width,    page.shape.channels,
          page.shape.orientation, page.samples.type(), page.samples.full_scale()};
}

std::vector<TiffDirectory> list_tiff_directories(const TiffFile& file, const TiffReading& reading) {
  std::uint16_t count = 0;
  const std::uint64_t* offsets = nullptr;
  TIFFGetField(file.get(), TIFFTAG_SUBIFD, &count, &offsets);
  const std::vector<std::uint64_t> children(offsets, offsets + count);
  std::vector<TiffDirectory> directories{read_tiff_directory(file, reading)};
  while (TIFFLastDirectory(file.get()) == 0) {
    file.require(TIFFReadDirectory(file.get()) == 1);
    directories.push_back(read_tiff_directory(file, reading));
  }
  // Cameras and scanners hang the full picture below its thumbnail.
  if (std::ranges::all_of(directories, &TiffDirectory::is_reduced)) {
    for (const std::uint64_t child : children) {
      file.turn_to(child);
      directories.push_back(read_tiff_directory(file, reading));
    }
  }
  return directories;
}

}  // namespace fovea
