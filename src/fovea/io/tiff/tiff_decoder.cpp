#include "fovea/io/tiff/tiff_decoder.h"

#include <algorithm>
#include <cstdio>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

int tiff_sample_planes(const TiffPage& page) { return page.planar ? page.samples.count : 1; }

/// Puts part of a row: of all the page's channels, or of one `plane` if they are stored apart.
void put_tiff_values(const TiffPage& page, PlanePlace place, int plane, std::int64_t row,
                     std::int64_t column, std::int64_t count, const void* values,
                     PixelCanvas& canvas) {
  canvas.put_channel(place.frame, row, column, count, (place.channel * page.shape.channels) + plane,
                     values, page.planar ? 1 : page.shape.channels);
}

/// A strip may be the whole image, so strips are read as tiles of one row.
void decode_tiff_pieces(const TiffFile& file, const TiffPage& page, PlanePlace place, double empty,
                        PixelCanvas& canvas) {
  TIFF* const tiff = file.get();
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::int64_t height = page.shape.height;
  const std::int64_t width = page.shape.width;
  const std::int64_t tile_height = tiled ? file.field<std::uint32_t>(TIFFTAG_TILELENGTH, 0) : 1;
  const std::int64_t tile_width = tiled ? file.field<std::uint32_t>(TIFFTAG_TILEWIDTH, 0) : width;
  const std::int64_t row_bytes = tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff);
  const int planes = tiff_sample_planes(page);
  const int pixel_samples = page.samples.count / planes;
  file.require(tile_height > 0 && tile_width > 0 &&
               row_bytes * 8 >= tile_width * pixel_samples * page.samples.bits);
  std::vector<std::uint8_t> tile;
  TiffRowConverter converter(page.samples);
  for (int plane = 0; plane < planes; ++plane) {
    for (std::int64_t top = 0; top < height; top += tile_height) {
      for (std::int64_t left = 0; left < width; left += tile_width) {
        const std::int64_t count = std::min(tile_width, width - left);
        const void* blank = nullptr;
        if (is_empty_tiff_piece(file, tiled ? TIFFComputeTile(tiff, left, top, 0, plane)
                                            : TIFFComputeStrip(tiff, top, plane))) {
          blank = converter.repeat(empty, count * pixel_samples);
        } else {
          // Only now, as the size of a tile is checked against the tiles that are written.
          tile.resize(tile_height * row_bytes);
          file.require(tiled ? TIFFReadTile(tiff, tile.data(), left, top, 0, plane) >= 0
                             : TIFFReadScanline(tiff, tile.data(), top, plane) == 1);
        }
        for (std::int64_t row = 0; row < std::min(tile_height, height - top); ++row) {
          const void* values =
              blank != nullptr ? blank
                               : converter.convert(&tile[row * row_bytes], count * pixel_samples);
          put_tiff_values(page, place, plane, top + row, left, count, values, canvas);
        }
      }
    }
  }
}

void render_tiff_page(const TiffFile& file, const TiffPage& page, PlanePlace place,
                      PixelCanvas& canvas) {
  const std::int64_t width = page.shape.width;
  std::vector<std::uint32_t> raster(page.shape.height * width);
  // Asking for the page's own orientation leaves the turning to the canvas.
  file.require(TIFFReadRGBAImageOriented(file.get(), width, page.shape.height, raster.data(),
                                         page.shape.orientation, 1) == 1);
  std::vector<std::uint8_t> rgb(3 * width);
  for (std::int64_t row = 0; row < page.shape.height; ++row) {
    for (std::int64_t column = 0; column < width; ++column) {
      const std::uint32_t pixel = raster[row * width + column];
      rgb[3 * column] = TIFFGetR(pixel);
      rgb[3 * column + 1] = TIFFGetG(pixel);
      rgb[3 * column + 2] = TIFFGetB(pixel);
    }
    canvas.put_channel(place.frame, row, 0, width, 3 * place.channel, rgb.data(), 3);
  }
}

}  // namespace

void decode_tiff_page(const TiffFile& file, const TiffPage& page, PlanePlace place, double empty,
                      PixelCanvas& canvas) {
  if (page.rendered) {
    render_tiff_page(file, page, place, canvas);
  } else {
    decode_tiff_pieces(file, page, place, empty, canvas);
  }
}

std::int64_t count_planes_in_a_row(const TiffFile& file, const TiffPage& page) {
  TIFF* const tiff = file.get();
  const std::uint64_t start = TIFFGetStrileOffset(tiff, 0);
  const std::uint64_t bytes =
      TIFFScanlineSize64(tiff) * page.shape.height * tiff_sample_planes(page);
  if (TIFFIsTiled(tiff) != 0 || page.rendered || page.samples.bits % 8 != 0 || start == 0 ||
      bytes == 0 ||
      file.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE) {
    return 1;
  }
  std::uint64_t next = start;
  for (std::uint32_t strip = 0; strip < TIFFNumberOfStrips(tiff); ++strip) {
    if (TIFFGetStrileOffset(tiff, strip) != next) {
      return 1;
    }
    next += TIFFGetStrileByteCount(tiff, strip);
  }
  const std::uint64_t directory = TIFFCurrentDirOffset(tiff);
  const std::uint64_t end = directory > start ? directory : file.bytes();
  return std::max<std::int64_t>(static_cast<std::int64_t>((end - start) / bytes), 1);
}

void decode_planes_in_a_row(const Path& path, const TiffFile& file, const TiffPage& page,
                            const TiffAxes& axes, PixelCanvas& canvas) {
  const FileStream stream = open_stream(path);
  const auto start = static_cast<off_t>(TIFFGetStrileOffset(file.get(), 0));
  file.require(fseeko(stream.get(), start, SEEK_SET) == 0);
  const std::int64_t swapped_bytes = TIFFIsByteSwapped(file.get()) != 0 ? page.samples.bits / 8 : 1;
  const int planes = tiff_sample_planes(page);
  const std::int64_t samples = page.shape.width * (page.samples.count / planes);
  std::vector<std::uint8_t> bytes(samples * (page.samples.bits / 8));
  TiffRowConverter converter(page.samples);
  for (std::int64_t index = 0; index < plane_count(axes); ++index) {
    const PlanePlace place = place_of_plane(axes, index);
    for (int plane = 0; plane < planes; ++plane) {
      for (std::int64_t row = 0; row < page.shape.height; ++row) {
        if (std::fread(bytes.data(), 1, bytes.size(), stream.get()) != bytes.size()) {
          throw InputError("truncated TIFF: the file ends in plane {}", index + 1);
        }
        for (auto sample = bytes.begin(); swapped_bytes > 1 && sample != bytes.end();
             sample += swapped_bytes) {
          std::reverse(sample, sample + swapped_bytes);
        }
        put_tiff_values(page, place, plane, row, 0, page.shape.width,
                        converter.convert(bytes.data(), samples), canvas);
      }
    }
  }
}

}  // namespace fovea
