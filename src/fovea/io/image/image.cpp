#include "fovea/io/image/image.h"

#include <array>
#include <new>

#include "fovea/base/error.h"
#include "fovea/io/dicom/series/dicom_series.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/image/image_names.h"
#include "fovea/io/volume/volume_header.h"

namespace fovea {
namespace {

using namespace std::string_view_literals;

struct ImageFormat {
  const char* name;
  bool (*recognises)(std::string_view start);
  StoredShape (*read_shape)(const Path&);
  Image (*read)(const Path&, const ImageReadOptions&);
  ImageFileRole (*read_role)(const Path&) = nullptr;
};

bool starts_like_png(std::string_view start) { return start.starts_with("\x89PNG\r\n\x1a\n"); }
bool starts_like_jpeg(std::string_view start) { return start.starts_with("\xff\xd8\xff"); }
bool starts_like_tiff(std::string_view start) {
  const std::string_view mark = start.substr(0, 4);
  return mark == "II*\0"sv || mark == "MM\0*"sv || mark == "II+\0"sv || mark == "MM\0+"sv;
}
bool starts_like_gif(std::string_view start) {
  return start.starts_with("GIF87a") || start.starts_with("GIF89a");
}

bool starts_like_nrrd(std::string_view start) { return start.starts_with("NRRD000"); }

template <VolumeHeader (*read_header)(const Path&)>
constexpr ImageFormat volume_format(const char* name, bool (*recognises)(std::string_view)) {
  return {name, recognises, [](const Path& path) { return read_header(path).shape; },
          [](const Path& path, const ImageReadOptions& options) {
            return read_voxels(read_header(path), options);
          },
          [](const Path& path) {
            ImageFileRole role{.parts = read_header(path).files};
            std::erase(role.parts, path);
            return role;
          }};
}

// DICOM comes before TIFF, as its preamble may be a TIFF header.
constexpr std::array kImageFormats{
    volume_format<read_nifti_header>("nifti", starts_like_nifti),
    volume_format<read_nrrd_header>("nrrd", starts_like_nrrd),
    volume_format<read_metaimage_header>("metaimage", starts_like_metaimage),
    ImageFormat{"dicom", starts_like_dicom, read_dicom_shape, read_dicom, read_dicom_role},
    ImageFormat{"png", starts_like_png, read_png_shape, read_png},
    ImageFormat{"jpeg", starts_like_jpeg, read_jpeg_shape, read_jpeg},
    ImageFormat{"tiff", starts_like_tiff, read_tiff_shape, read_tiff, read_tiff_role},
    ImageFormat{"bmp", starts_like_bmp, read_bmp_shape, read_bmp},
    ImageFormat{"gif", starts_like_gif, read_gif_shape, read_gif},
};

const ImageFormat* find_image_format(std::string_view start) {
  for (const ImageFormat& format : kImageFormats) {
    if (format.recognises(start)) {
      return &format;
    }
  }
  return nullptr;
}

/// What is often found behind an image's name.
std::string unknown_content(std::string_view start) {
  if (start.empty()) {
    return "the file is empty";
  }
  if (start.starts_with("version https://git-lfs")) {
    return "found a Git LFS pointer; run 'git lfs pull'";
  }
  if (start.starts_with("\x1f\x8b")) {
    return "found gzip data that hold no whole NIfTI header";
  }
  // The size of their header, in either byte order.
  if (start.starts_with("\x5c\x01\0\0"sv) || start.starts_with("\0\0\x01\x5c"sv)) {
    return start.size() < kNifti1Bytes ? "truncated: the file ends inside its NIfTI header"
                                       : "found Analyze 7.5, which is unsupported";
  }
  if (start.starts_with("RIFF") && start.find("WEBP") == 8) {
    return "found a WebP image, which is unsupported";
  }
  if (start.find("ftyp") == 4) {
    return "found a HEIF or AVIF image, or a video, which is unsupported";
  }
  return start.starts_with('<') ? "found an HTML or XML page" : "not an image";
}

/// Calls `action` with the file's format, and puts the path before the cause of a failure.
template <typename Action>
auto with_image_format(const Path& path, const Action& action) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) {
    throw InputError("{}: cannot read: it is not a plain file", path.string());
  }
  const std::string start = read_file_start(path, kImageStartBytes);
  const ImageFormat* format = find_image_format(start);
  if (format == nullptr) {
    throw InputError("{}: {}; expected {}", path.string(), unknown_content(start),
                     kImageFormatNames);
  }
  try {
    return action(*format);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  } catch (const std::bad_alloc&) {
    throw InputError("{}: decoding it needs more memory than this process can get", path.string());
  }
}

}  // namespace

Image read_image(const Path& path, const ImageReadOptions& options) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return read_dicom_folder(path, options);
  }
  return with_image_format(path, [&](const ImageFormat& format) {
    Image image = format.read(path, options);
    image.format = format.name;
    return image;
  });
}

ImageShape read_image_shape(const Path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return read_dicom_folder_shape(path);
  }
  return with_image_format(path, [&](const ImageFormat& format) {
    const StoredShape shape = format.read_shape(path);
    require_within_limits(shape, 1);
    return upright_shape(shape);
  });
}

bool has_image_content(const Path& path) {
  std::error_code ignored;
  try {
    return std::filesystem::is_regular_file(path, ignored) &&
           find_image_format(read_file_start(path, kImageStartBytes)) != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

ImageFileRole image_file_role(const Path& path) {
  try {
    return with_image_format(path, [&](const ImageFormat& format) {
      return format.read_role == nullptr ? ImageFileRole() : format.read_role(path);
    });
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace fovea
