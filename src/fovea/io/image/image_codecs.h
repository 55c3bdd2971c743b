// What read_image() is made of. These functions throw InputError with the cause but no path.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string_view>

#include "fovea/base/files/files.h"
#include "fovea/io/image/image.h"
#include "fovea/io/image/pixel_canvas.h"

namespace fovea {

/// What tells a format. A gzip stream needs this much to give a NIfTI header.
inline constexpr std::size_t kImageStartBytes = 4096;

StoredShape read_png_shape(const Path& path);
StoredShape read_jpeg_shape(const Path& path);
StoredShape read_tiff_shape(const Path& path);
StoredShape read_bmp_shape(const Path& path);
StoredShape read_gif_shape(const Path& path);
StoredShape read_dicom_shape(const Path& path);

Image read_png(const Path& path, const ImageReadOptions& options);
Image read_jpeg(const Path& path, const ImageReadOptions& options);
Image read_tiff(const Path& path, const ImageReadOptions& options);
Image read_bmp(const Path& path, const ImageReadOptions& options);
Image read_gif(const Path& path, const ImageReadOptions& options);
Image read_dicom(const Path& path, const ImageReadOptions& options);

ImageFileRole read_tiff_role(const Path& path);
ImageFileRole read_dicom_role(const Path& path);

void write_png_pixels(const Path& path, const at::Tensor& pixels, const Place& place);
void write_tiff_pages(const Path& path, const at::Tensor& pixels, const ImageDescription& described,
                      bool has_alpha);

bool starts_like_bmp(std::string_view start);
bool starts_like_dicom(std::string_view start);

/// Decoders stream their files: a mapped file would count against the memory beside its pixels.
using FileStream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
FileStream open_stream(const Path& path);

/// 1 to 8, from an EXIF block that starts at its byte order mark. 1 if it gives none.
int exif_orientation(std::string_view exif);

/// The unsigned number in `count` bytes at `offset`. Throws if the bytes end before it does.
std::uint32_t number_at(std::string_view bytes, std::size_t offset, int count, bool big_endian);

/// What is left of `white` under an ink and the black ink, all three on one scale.
inline std::uint32_t light_under_inks(std::uint32_t ink, std::uint32_t black, std::uint32_t white) {
  return ((white - ink) * (white - black) + white / 2) / white;
}

/// The ratio that no deflate stream exceeds.
inline constexpr double kBestDeflateRatio = 1032;

}  // namespace fovea
