#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/image/no_data.h"
#include "fovea/io/tiff/geotiff.h"
#include "fovea/io/tiff/tiff_axes.h"

namespace fovea {
namespace {

constexpr std::int64_t kTiffStripBytes = 1 << 18;
/// Safely below the 4 GB that a classic TIFF can address.
constexpr std::int64_t kBigTiffBytes = 4'000'000'000;

std::int64_t tiff_colours(std::int64_t channels) { return channels == 3 || channels == 4 ? 3 : 1; }

bool needs_imagej_description(const ImageDescription& described) {
  return described.place.geometry || described.has_depth || described.time_points > 1;
}

void set_tiff_fields(TIFF* tiff, const at::Tensor& page, std::int64_t strip_rows, bool has_alpha) {
  const auto set = [&](std::uint32_t tag, std::int64_t value) {
    TIFFSetField(tiff, tag, static_cast<std::uint32_t>(value));
  };
  const bool floating = page.scalar_type() == at::kFloat;
  const bool is_signed = page.scalar_type() == at::kInt;
  const std::int64_t channels = page.size(2);
  const std::int64_t colours = has_alpha && channels == 3 ? 1 : tiff_colours(channels);
  set(TIFFTAG_IMAGELENGTH, page.size(0));
  set(TIFFTAG_IMAGEWIDTH, page.size(1));
  set(TIFFTAG_SAMPLESPERPIXEL, channels);
  set(TIFFTAG_BITSPERSAMPLE, 8 * page.element_size());
  set(TIFFTAG_SAMPLEFORMAT,
      floating ? SAMPLEFORMAT_IEEEFP : (is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT));
  set(TIFFTAG_PHOTOMETRIC, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ROWSPERSTRIP, strip_rows);
  set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  set(TIFFTAG_ZIPQUALITY, 1);
  set(TIFFTAG_PREDICTOR, floating || is_signed ? PREDICTOR_NONE : PREDICTOR_HORIZONTAL);
  if (channels > colours) {
    std::vector<std::uint16_t> kinds(channels - colours, EXTRASAMPLE_UNSPECIFIED);
    kinds.back() = has_alpha ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(kinds.size()), kinds.data());
  }
}

void set_tiff_place(const TiffFile& file, const Place& place) {
  if (place.geometry) {
    const double unit = *millimetres_per(imagej_unit(*place.geometry));
    TIFFSetField(file.get(), TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    TIFFSetField(file.get(), TIFFTAG_XRESOLUTION, unit / place.geometry->spacing()[0]);
    TIFFSetField(file.get(), TIFFTAG_YRESOLUTION, unit / place.geometry->spacing()[1]);
  }
  if (place.map) {
    write_map_place(file, *place.map);
  }
}

bool write_tiff_page(const TiffFile& file, const at::Tensor& page,
                     const ImageDescription& described, bool has_alpha) {
  const std::int64_t row_bytes = page.size(1) * page.size(2) * page.element_size();
  const std::int64_t rows = std::clamp<std::int64_t>(kTiffStripBytes / row_bytes, 1, page.size(0));
  set_tiff_fields(file.get(), page, rows, has_alpha);
  set_tiff_place(file, described.place);
  const std::optional<NoData> no_data = no_data_within(page.scalar_type(), described.no_data);
  if (no_data) {
    write_no_data_number(file, *no_data_mark(page.scalar_type(), no_data));
  }
  for (std::int64_t top = 0; top < page.size(0); top += rows) {
    // A copy, as libtiff may change what it is given.
    at::Tensor strip = page.slice(0, top, top + rows).cpu().clone(at::MemoryFormat::Contiguous);
    if (no_data && no_data->low < no_data->high) {
      const at::Tensor values = strip.to(at::kDouble);
      strip = values
                  .masked_fill((values >= no_data->low) & (values <= no_data->high),
                               *no_data_mark(page.scalar_type(), no_data))
                  .to(page.scalar_type());
    }
    if (TIFFWriteEncodedStrip(file.get(), top / rows, strip.data_ptr(), strip.size(0) * row_bytes) <
        0) {
      return false;
    }
  }
  return TIFFWriteDirectory(file.get()) == 1;
}

}  // namespace

void write_tiff_pages(const Path& path, const at::Tensor& pixels, const ImageDescription& described,
                      bool has_alpha) {
  const at::Tensor frames = pixels.dim() == 3 ? pixels.unsqueeze(0) : pixels;
  const at::ScalarType type = frames.scalar_type();
  if (frames.dim() != 4 || frames.numel() == 0 ||
      (type != at::kByte && type != at::kUInt16 && type != at::kInt && type != at::kFloat)) {
    throw Error(
        "{}: a TIFF takes [height, width, channels] values of uint8, uint16, int32 or float32",
        path.string());
  }
  // ImageJ wants a page for each channel, but for 8-bit RGB. GDAL wants all bands in one.
  const bool for_imagej = needs_imagej_description(described);
  const bool splits_channels = for_imagej && !described.place.map && !has_alpha &&
                               (type != at::kByte || frames.size(3) != 3);
  const std::int64_t channel_pages = splits_channels ? frames.size(3) : 1;
  DurableFile file(path);
  {
    const bool big = frames.numel() * frames.element_size() > kBigTiffBytes;
    const TiffFile tiff(file.partial_path(), big ? "w8" : "w");
    if (for_imagej && tiff.get() != nullptr) {
      TIFFSetField(tiff.get(), TIFFTAG_IMAGEDESCRIPTION,
                   imagej_description(described, frames.size(0), channel_pages).c_str());
    }
    for (std::int64_t index = 0; index < frames.size(0) * channel_pages; ++index) {
      const at::Tensor frame = frames[index / channel_pages];
      const at::Tensor page = splits_channels ? frame.narrow(2, index % channel_pages, 1) : frame;
      if (tiff.get() == nullptr || !write_tiff_page(tiff, page, described, has_alpha)) {
        fail_if_disk_failed(path);
        throw Error("{}: cannot write: {}", path.string(), tiff.complaints().last_error);
      }
    }
  }
  file.commit();
}

}  // namespace fovea
