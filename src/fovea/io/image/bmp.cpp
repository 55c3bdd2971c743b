#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

constexpr std::size_t kBmpFileHeaderBytes = 14;
/// OS/2's header, which has 16-bit sizes and no fourth byte in its palette.
constexpr std::uint32_t kBmpCoreHeaderBytes = 12;

enum class BmpCoding : std::uint8_t { plain, runs_8, runs_4, masks, alpha_masks = 6 };

struct BmpHeader {
  StoredShape shape;
  bool top_down = false;
  std::uint32_t bits = 0;
  BmpCoding coding = BmpCoding::plain;
  std::uint32_t data_offset = 0;
  /// Red, green, blue and alpha.
  std::array<std::uint32_t, 4> masks{};
  std::vector<std::array<std::uint8_t, 3>> palette;

  bool has_runs() const { return coding == BmpCoding::runs_8 || coding == BmpCoding::runs_4; }
  std::int64_t row_bytes() const { return (shape.width * bits + 31) / 32 * 4; }
  bool is_deep() const {
    return std::ranges::any_of(masks, [](std::uint32_t mask) { return std::popcount(mask) > 8; });
  }
};

BmpCoding bmp_coding(std::uint32_t code, std::uint32_t bits) {
  const bool plain = code == 0 && (bits == 24 || (std::has_single_bit(bits) && bits <= 32));
  const bool masked = (code == 3 || code == 6) && (bits == 16 || bits == 32);
  if (!plain && !masked && (code != 1 || bits != 8) && (code != 2 || bits != 4)) {
    throw InputError("a BMP of {} bits with compression {} is not supported", bits, code);
  }
  return static_cast<BmpCoding>(code);
}

void read_bmp_palette(std::string_view bytes, std::uint32_t size, BmpHeader& header) {
  const std::size_t entry_bytes = size == kBmpCoreHeaderBytes ? 3 : 4;
  const std::size_t start = kBmpFileHeaderBytes + size;
  const std::size_t used = size >= 36 ? number_at(bytes, 46, 4, false) : 0;
  const std::size_t room = (std::max<std::size_t>(header.data_offset, start) - start) / entry_bytes;
  header.palette.resize(std::min({used == 0 ? room : used, room, std::size_t{1} << header.bits}));
  bool grey = true;
  for (std::size_t index = 0; index < header.palette.size(); ++index) {
    auto& colour = header.palette[index];
    for (std::size_t channel = 0; channel < 3; ++channel) {
      colour[channel] = number_at(bytes, start + index * entry_bytes + 2 - channel, 1, false);
    }
    grey = grey && colour[0] == colour[1] && colour[1] == colour[2];
  }
  // A palette of greys is the format's only way to store a grey image.
  header.shape.channels = grey ? 1 : 3;
}

void read_bmp_masks(std::string_view bytes, std::uint32_t size, BmpHeader& header) {
  if (header.coding != BmpCoding::plain) {
    const std::size_t count = size >= 56 || header.coding == BmpCoding::alpha_masks ? 4 : 3;
    for (std::size_t channel = 0; channel < count; ++channel) {
      header.masks[channel] = number_at(bytes, 54 + 4 * channel, 4, false);
    }
  } else if (header.bits == 16) {
    header.masks = {0x7C00, 0x03E0, 0x001F, 0};
  } else {
    header.masks = {0xFF0000, 0x00FF00, 0x0000FF, 0};
  }
  if (header.masks[0] == 0 || header.masks[1] == 0 || header.masks[2] == 0) {
    throw InputError("damaged BMP: a colour has no bits");
  }
  header.shape.channels = header.masks[3] == 0 ? 3 : 4;
}

BmpHeader read_bmp_header(const Path& path) {
  constexpr std::size_t longest_header = 2048;
  const std::string bytes = read_file_start(path, longest_header);
  const auto field = [&](std::size_t offset, int count) {
    return number_at(bytes, offset, count, false);
  };
  const std::uint32_t size = field(14, 4);
  const bool core = size == kBmpCoreHeaderBytes;
  const auto side = [&](std::size_t index) -> std::int64_t {
    return static_cast<std::int32_t>(core ? field(18 + 2 * index, 2) : field(18 + 4 * index, 4));
  };
  BmpHeader header{.shape = {1, std::abs(side(1)), side(0)},
                   .top_down = side(1) < 0,
                   .bits = field(core ? 24 : 28, 2),
                   .data_offset = field(10, 4)};
  header.coding = bmp_coding(size >= 20 ? field(30, 4) : 0, header.bits);
  if (header.bits <= 8) {
    read_bmp_palette(bytes, size, header);
  } else {
    read_bmp_masks(bytes, size, header);
  }
  return header;
}

/// Gives the rows in the order of the file, as palette indices or as words to be masked.
class BmpRows {
 public:
  BmpRows(const Path& path, const BmpHeader& header)
      : header_(header), stream_(open_stream(path)), bytes_(header.row_bytes()) {
    if (std::fseek(stream_.get(), header.data_offset, SEEK_SET) != 0) {
      fail();
    }
  }

  void read(std::vector<std::uint32_t>& words) {
    if (header_.has_runs()) {
      read_runs(words);
      return;
    }
    if (std::fread(bytes_.data(), 1, bytes_.size(), stream_.get()) != bytes_.size()) {
      fail();
    }
    const std::uint32_t bits = header_.bits;
    for (std::size_t column = 0; column < words.size(); ++column) {
      const std::uint8_t* first = &bytes_[column * bits / 8];
      std::uint32_t word = bits < 8 ? part_of_byte(*first, column) : 0;
      for (std::uint32_t byte = bits / 8; byte-- > 0;) {
        word = word << 8U | first[byte];
      }
      words[column] = word;
    }
  }

 private:
  [[noreturn]] static void fail() {
    throw InputError("truncated BMP: the file ends before the image does");
  }

  std::uint32_t next_byte() {
    const int byte = std::fgetc(stream_.get());
    if (byte == EOF) {
      fail();
    }
    return byte;
  }

  /// The bits of the `index`th pixel of a run, in the byte that holds it.
  std::uint32_t part_of_byte(std::uint32_t byte, std::size_t index) const {
    return byte >> (8 - header_.bits - index * header_.bits % 8) & ((1U << header_.bits) - 1);
  }

  void put_run(std::vector<std::uint32_t>& words, std::uint32_t count, bool literal,
               std::uint32_t byte) {
    for (std::size_t index = 0; index < count; ++index, ++column_) {
      if (literal && index * header_.bits % 8 == 0) {
        byte = next_byte();
      }
      if (column_ < words.size()) {
        words[column_] = part_of_byte(byte, index);
      }
    }
    if (literal && (count * header_.bits + 7) / 8 % 2 != 0) {
      next_byte();
    }
  }

  /// Pixels that the codes jump over take the palette's first colour.
  void read_runs(std::vector<std::uint32_t>& words) {
    enum Escape : std::uint8_t { end_of_row, end_of_image, jump };
    std::ranges::fill(words, 0);
    while (rows_ahead_ == 0) {
      const std::uint32_t count = next_byte();
      const std::uint32_t code = next_byte();
      if (count > 0 || code > jump) {
        put_run(words, count > 0 ? count : code, count == 0, code);
      } else if (code == jump) {
        column_ += next_byte();
        rows_ahead_ = next_byte();
      } else {
        column_ = 0;
        rows_ahead_ = code == end_of_row ? 1 : header_.shape.height;
      }
    }
    --rows_ahead_;
  }

  const BmpHeader& header_;
  FileStream stream_;
  std::vector<std::uint8_t> bytes_;
  std::size_t column_ = 0;
  std::int64_t rows_ahead_ = 0;
};

template <typename Value>
void bmp_words_to_pixels(const BmpHeader& header, const std::vector<std::uint32_t>& words,
                         std::vector<Value>& pixels) {
  constexpr std::uint64_t white = std::numeric_limits<Value>::max();
  const std::int64_t channels = header.shape.channels;
  if (header.bits <= 8) {
    if (std::ranges::max(words) >= header.palette.size()) {
      throw InputError("damaged BMP: a pixel names a colour that the palette lacks");
    }
    for (std::size_t column = 0; column < words.size(); ++column) {
      std::copy_n(header.palette[words[column]].begin(), channels, &pixels[column * channels]);
    }
    return;
  }
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const int shift = std::countr_zero(header.masks[channel]);
    const std::uint32_t highest = header.masks[channel] >> shift;
    for (std::size_t column = 0; column < words.size(); ++column) {
      const std::uint32_t value = words[column] >> shift & highest;
      pixels[column * channels + channel] =
          static_cast<Value>(highest == white ? value : value * white / highest);
    }
  }
}

template <typename Value>
Image read_bmp_pixels(const Path& path, const BmpHeader& header, at::ScalarType type) {
  const StoredShape& shape = header.shape;
  PixelCanvas canvas(shape, type);
  BmpRows rows(path, header);
  std::vector<std::uint32_t> words(shape.width);
  std::vector<Value> pixels(shape.width * shape.channels);
  for (std::int64_t row = 0; row < shape.height; ++row) {
    rows.read(words);
    bmp_words_to_pixels(header, words, pixels);
    canvas.put_row(0, header.top_down ? row : shape.height - 1 - row, pixels.data());
  }
  Image image = canvas.image();
  image.full_scale = std::numeric_limits<Value>::max();
  image.has_alpha = shape.channels == 4;
  return image;
}

}  // namespace

bool starts_like_bmp(std::string_view start) {
  // Two letters alone would also match a table that starts with "BMI".
  constexpr std::array<std::uint32_t, 8> header_sizes{12, 16, 40, 52, 56, 64, 108, 124};
  return start.starts_with("BM") && start.size() >= kBmpFileHeaderBytes + 4 &&
         std::ranges::count(header_sizes, number_at(start, kBmpFileHeaderBytes, 4, false)) > 0;
}

StoredShape read_bmp_shape(const Path& path) { return read_bmp_header(path).shape; }

Image read_bmp(const Path& path, const ImageReadOptions& options) {
  BmpHeader header = read_bmp_header(path);
  if (options.as_labels && header.bits <= 8) {
    header.shape.channels = 1;
    for (std::size_t index = 0; index < header.palette.size(); ++index) {
      header.palette[index].fill(static_cast<std::uint8_t>(index));
    }
  }
  require_within_limits(header.shape, 1);
  const auto bytes = static_cast<double>(header.row_bytes() * header.shape.height);
  // Jumps pack better than runs can, so a small image gets the benefit of the doubt.
  if (!header.has_runs() || bytes > 1 << 24) {
    require_plausible_size(bytes, static_cast<double>(std::filesystem::file_size(path)),
                           header.has_runs() ? 128 : 1);
  }
  return header.is_deep() ? read_bmp_pixels<std::uint16_t>(path, header, at::kUInt16)
                          : read_bmp_pixels<std::uint8_t>(path, header, at::kByte);
}

}  // namespace fovea
