#include <ATen/ATen.h>
#include <tiffio.h>

#include <algorithm>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/image/tiff_file.h"

namespace fovea {
namespace {

constexpr std::int64_t kTiffStripBytes = 1 << 18;
/// Safely below the 4 GB that a classic TIFF can address.
constexpr std::int64_t kBigTiffBytes = 4'000'000'000;

void set_tiff_fields(TIFF* tiff, const at::Tensor& page, std::int64_t strip_rows) {
  const auto set = [&](std::uint32_t tag, std::int64_t value) {
    TIFFSetField(tiff, tag, static_cast<std::uint32_t>(value));
  };
  const bool floating = page.scalar_type() == at::kFloat;
  const std::int64_t channels = page.size(2);
  const std::int64_t colours = channels == 3 || channels == 4 ? 3 : 1;
  set(TIFFTAG_IMAGELENGTH, page.size(0));
  set(TIFFTAG_IMAGEWIDTH, page.size(1));
  set(TIFFTAG_SAMPLESPERPIXEL, channels);
  set(TIFFTAG_BITSPERSAMPLE, 8 * page.element_size());
  set(TIFFTAG_SAMPLEFORMAT, floating ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
  set(TIFFTAG_PHOTOMETRIC, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ROWSPERSTRIP, strip_rows);
  set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  set(TIFFTAG_ZIPQUALITY, 1);
  set(TIFFTAG_PREDICTOR, floating ? PREDICTOR_NONE : PREDICTOR_HORIZONTAL);
  if (channels > colours) {
    // In a deep image one more channel is more often a measured band than alpha.
    const bool alpha = channels == colours + 1 && page.scalar_type() == at::kByte;
    const std::vector<std::uint16_t> kinds(
        channels - colours, alpha ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(kinds.size()), kinds.data());
  }
}

bool write_tiff_page(TIFF* tiff, const at::Tensor& page) {
  const std::int64_t row_bytes = page.size(1) * page.size(2) * page.element_size();
  const std::int64_t rows = std::clamp<std::int64_t>(kTiffStripBytes / row_bytes, 1, page.size(0));
  set_tiff_fields(tiff, page, rows);
  for (std::int64_t top = 0; top < page.size(0); top += rows) {
    // A copy, as libtiff may change what it is given.
    const at::Tensor strip =
        page.slice(0, top, top + rows).cpu().clone(at::MemoryFormat::Contiguous);
    if (TIFFWriteEncodedStrip(tiff, top / rows, strip.data_ptr(), strip.size(0) * row_bytes) < 0) {
      return false;
    }
  }
  return TIFFWriteDirectory(tiff) == 1;
}

}  // namespace

void write_tiff(const Path& path, const at::Tensor& pixels, const ImageDescription& /*described*/) {
  const at::Tensor pages = pixels.dim() == 3 ? pixels.unsqueeze(0) : pixels;
  const at::ScalarType type = pages.scalar_type();
  if (pages.dim() != 4 || pages.numel() == 0 ||
      (type != at::kByte && type != at::kUInt16 && type != at::kFloat)) {
    throw Error("{}: a TIFF takes [height, width, channels] values of uint8, uint16 or float32",
                path.string());
  }
  DurableFile file(path);
  {
    const bool big = pages.numel() * pages.element_size() > kBigTiffBytes;
    const TiffFile tiff(file.partial_path(), big ? "w8" : "w");
    for (std::int64_t page = 0; page < pages.size(0); ++page) {
      if (tiff.get() == nullptr || !write_tiff_page(tiff.get(), pages[page])) {
        fail_if_disk_failed(path);
        throw Error("{}: cannot write: {}", path.string(), tiff.complaints().last_error);
      }
    }
  }
  file.commit();
}

}  // namespace fovea
