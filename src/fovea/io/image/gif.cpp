#include <ATen/ATen.h>
#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

/// A code of 12 bits stands for at most 4,096 pixels.
constexpr double kBestGifRatio = 4096;

using GifPalette = std::vector<std::array<std::uint8_t, 3>>;

/// A rectangle that is drawn over what the frames before it left.
struct GifFrame {
  std::int64_t left = 0;
  std::int64_t top = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
  bool interlaced = false;
  int transparent = NO_TRANSPARENT_COLOR;
  int disposal = DISPOSAL_UNSPECIFIED;
  GifPalette palette;
};

class GifFile {
 public:
  explicit GifFile(const Path& path) : stream_(open_stream(path)), gif_(nullptr, close) {
    int cause = 0;
    gif_.reset(DGifOpen(stream_.get(), read_bytes, &cause));
    if (!gif_) {
      fail(cause);
    }
  }

  const GifFileType& screen() const { return *gif_; }

  /// Its pixels must then be skipped, or read row by row.
  std::optional<GifFrame> next_frame() const {
    GraphicsControlBlock control{.TransparentColor = NO_TRANSPARENT_COLOR};
    for (GifRecordType record = UNDEFINED_RECORD_TYPE; record != IMAGE_DESC_RECORD_TYPE;) {
      require(DGifGetRecordType(gif_.get(), &record));
      if (record == TERMINATE_RECORD_TYPE) {
        return std::nullopt;
      }
      if (record == EXTENSION_RECORD_TYPE) {
        read_extension(control);
      }
    }
    require(DGifGetImageDesc(gif_.get()));
    const GifImageDesc& area = gif_->Image;
    GifFrame frame{area.Left,           area.Top,       area.Width,
                   area.Height,         area.Interlace, control.TransparentColor,
                   control.DisposalMode};
    const ColorMapObject* table = area.ColorMap != nullptr ? area.ColorMap : gif_->SColorMap;
    for (int index = 0; index < (table == nullptr ? 256 : table->ColorCount); ++index) {
      const auto grey = static_cast<GifByteType>(index);
      const GifColorType colour =
          table == nullptr ? GifColorType{grey, grey, grey} : table->Colors[index];
      frame.palette.push_back({colour.Red, colour.Green, colour.Blue});
    }
    GifFreeSavedImages(gif_.get());
    gif_->ImageCount = 0;
    if (frame.width == 0 || frame.height == 0) {
      throw InputError("damaged GIF: a frame has no pixels");
    }
    return frame;
  }

  /// Gives the bytes that they take.
  double skip_pixels() const {
    int code_bits = 0;
    GifByteType* block = nullptr;
    double bytes = 0;
    for (require(DGifGetCode(gif_.get(), &code_bits, &block)); block != nullptr;
         require(DGifGetCodeNext(gif_.get(), &block))) {
      bytes += block[0];
    }
    return bytes;
  }

  void read_row(std::vector<GifPixelType>& indices) const {
    require(DGifGetLine(gif_.get(), indices.data(), static_cast<int>(indices.size())));
  }

 private:
  static int read_bytes(GifFileType* gif, GifByteType* bytes, int count) {
    return static_cast<int>(std::fread(bytes, 1, count, static_cast<std::FILE*>(gif->UserData)));
  }
  static void close(GifFileType* gif) { DGifCloseFile(gif, nullptr); }

  [[noreturn]] void fail(int cause) const {
    if (std::feof(stream_.get()) != 0) {
      throw InputError("truncated GIF: the file ends before the image does");
    }
    const char* words = GifErrorString(cause);
    throw InputError("damaged GIF: {}", words == nullptr ? "it does not decode" : lowercase(words));
  }

  void require(int status) const {
    if (status != GIF_OK) {
      fail(gif_->Error);
    }
  }

  void read_extension(GraphicsControlBlock& control) const {
    int code = 0;
    GifByteType* block = nullptr;
    require(DGifGetExtension(gif_.get(), &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
      DGifExtensionToGCB(block[0], block + 1, &control);
    }
    while (block != nullptr) {
      require(DGifGetExtensionNext(gif_.get(), &block));
    }
  }

  FileStream stream_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif_;
};

bool is_grey_gif_colour(const std::array<std::uint8_t, 3>& colour) {
  return colour[0] == colour[1] && colour[1] == colour[2];
}

/// Rising greys, and then black to fill the table. It is how a GIF holds a grey image, of whose
/// levels writers keep only those that occur: the indices then differ from file to file.
bool holds_grey_levels(const GifPalette& palette) {
  const auto end = std::ranges::adjacent_find(palette, std::ranges::greater_equal());
  const auto last = end == palette.end() ? end - 1 : end;
  return std::ranges::all_of(palette, is_grey_gif_colour) && (*last)[0] > 0 &&
         std::all_of(last + 1, palette.end(), [](const auto& colour) { return colour[0] == 0; });
}

struct GifSurvey {
  StoredShape shape;
  bool has_alpha = false;
  /// Whether the channel holds palette indices.
  bool as_indices = false;
};

GifSurvey survey_gif(const Path& path, bool as_labels) {
  const GifFile file(path);
  GifSurvey survey{.shape = {0, file.screen().SHeight, file.screen().SWidth, 1}};
  StoredShape& shape = survey.shape;
  GifPalette first_palette;
  bool is_grey = true;
  bool has_one_palette = true;
  while (const std::optional<GifFrame> frame = file.next_frame()) {
    if (shape.frames++ == 0) {
      first_palette = frame->palette;
      survey.has_alpha = frame->transparent != NO_TRANSPARENT_COLOR;
    }
    has_one_palette = has_one_palette && frame->palette == first_palette;
    for (int index = 0; index < std::ssize(frame->palette); ++index) {
      is_grey =
          is_grey && (index == frame->transparent || is_grey_gif_colour(frame->palette[index]));
    }
    shape.height = std::max(shape.height, frame->top + frame->height);
    shape.width = std::max(shape.width, frame->left + frame->width);
    require_within_limits(shape, 1);
    require_plausible_size(static_cast<double>(frame->height * frame->width), file.skip_pixels(),
                           kBestGifRatio);
  }
  require_within_limits(shape, 1);
  // A small drawing may lie on a larger screen.
  if (const std::int64_t screen = shape.height * shape.width; screen > 1 << 24) {
    require_plausible_size(static_cast<double>(screen),
                           static_cast<double>(std::filesystem::file_size(path)), kBestGifRatio);
  }
  survey.as_indices = as_labels && has_one_palette && !holds_grey_levels(first_palette);
  survey.has_alpha = survey.has_alpha && !survey.as_indices;
  shape.channels = (is_grey || survey.as_indices ? 1 : 3) + (survey.has_alpha ? 1 : 0);
  return survey;
}

/// [256, channels]: the pixel for each index. Those beyond the palette are black.
at::Tensor gif_pixels_by_index(const GifFrame& frame, const GifSurvey& survey) {
  const std::int64_t channels = survey.shape.channels;
  at::Tensor table = at::zeros({256, channels}, at::kByte);
  for (int index = 0; index < 256; ++index) {
    std::uint8_t* pixel = table.data_ptr<std::uint8_t>() + (index * channels);
    if (survey.as_indices) {
      *pixel = static_cast<std::uint8_t>(index);
    } else if (index < std::ssize(frame.palette)) {
      std::copy_n(frame.palette[index].begin(), channels >= 3 ? 3 : 1, pixel);
    }
    if (survey.has_alpha) {
      pixel[channels - 1] = index == frame.transparent ? 0 : 255;
    }
  }
  return table;
}

/// `area`: the frame's part of the picture.
void draw_gif_frame(const GifFile& file, const GifFrame& frame, const at::Tensor& table,
                    const at::Tensor& area) {
  using Pass = std::array<std::int64_t, 2>;
  const std::vector<Pass> passes = frame.interlaced
                                       ? std::vector<Pass>{{0, 8}, {4, 8}, {2, 4}, {1, 2}}
                                       : std::vector<Pass>(1, {0, 1});
  const std::int64_t channels = area.size(2);
  const auto* pixels = table.const_data_ptr<std::uint8_t>();
  std::vector<GifPixelType> indices(frame.width);
  for (const auto& [first, step] : passes) {
    for (std::int64_t row = first; row < frame.height; row += step) {
      file.read_row(indices);
      std::uint8_t* target = area.data_ptr<std::uint8_t>() + (row * area.stride(0));
      for (std::int64_t column = 0; column < frame.width; ++column) {
        if (indices[column] != frame.transparent) {
          std::copy_n(pixels + (indices[column] * channels), channels,
                      target + (column * channels));
        }
      }
    }
  }
}

}  // namespace

StoredShape read_gif_shape(const Path& path) { return survey_gif(path, false).shape; }

Image read_gif(const Path& path, const ImageReadOptions& options) {
  const GifSurvey survey = survey_gif(path, options.as_labels);
  Image image = PixelCanvas(survey.shape, at::kByte).image();
  image.full_scale = 255;
  image.has_alpha = survey.has_alpha;
  const GifFile file(path);
  for (std::int64_t index = 0; index < image.frames(); ++index) {
    const std::optional<GifFrame> frame = file.next_frame();
    if (!frame || frame->top + frame->height > image.height() ||
        frame->left + frame->width > image.width()) {
      throw InputError("the file changed while it was read");
    }
    const at::Tensor table = gif_pixels_by_index(*frame, survey);
    const auto area_in = [&](std::int64_t picture) {
      return image.pixels[picture]
          .narrow(0, frame->top, frame->height)
          .narrow(1, frame->left, frame->width);
    };
    if (index == 0) {
      image.pixels[0].copy_(table[std::max(frame->transparent, 0)]);
    }
    // The next picture starts as this one is after the frame's disposal.
    const bool is_last = index + 1 == image.frames();
    if (!is_last && frame->disposal == DISPOSE_PREVIOUS) {
      image.pixels[index + 1].copy_(image.pixels[index]);
    }
    draw_gif_frame(file, *frame, table, area_in(index));
    if (!is_last && frame->disposal != DISPOSE_PREVIOUS) {
      image.pixels[index + 1].copy_(image.pixels[index]);
    }
    if (!is_last && frame->disposal == DISPOSE_BACKGROUND) {
      area_in(index + 1).copy_(
          table[frame->transparent >= 0 ? frame->transparent : file.screen().SBackGroundColor]);
    }
  }
  return image;
}

}  // namespace fovea
