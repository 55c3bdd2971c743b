// The compressions found inside DICOM files. All throw InputError with the cause but no path.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

/// What a DICOM header says of one compressed frame. The frame must agree.
struct FrameLayout {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t samples = 0;
};

struct DecodedFrame {
  /// Signed values are in two's complement.
  std::vector<std::uint16_t> values;
  /// How many bits of each value the stream holds.
  int bits = 0;
  /// One plane for each sample, in place of the samples of a pixel side by side.
  bool planar = false;
  /// The decoder has turned the frame's own colour space into RGB.
  bool made_rgb = false;
};

/// Throws InputError unless a compressed frame has the size that was expected.
void require_frame_layout(const FrameLayout& found, const FrameLayout& expected);

/// Lossy or lossless JPEG of up to 16 bits. `ycbcr` is what holds unless the stream says otherwise.
DecodedFrame decode_jpeg_frame(std::string_view bytes, const FrameLayout& layout, bool ycbcr);

DecodedFrame decode_jpeg_ls_frame(std::string_view bytes, const FrameLayout& layout);
DecodedFrame decode_jpeg_2000_frame(std::string_view bytes, const FrameLayout& layout);

/// DICOM's run-length coding, to one plane of little-endian values for each sample.
std::string decode_rle_frame(std::string_view bytes, const FrameLayout& layout, int value_bytes);

/// A deflate stream without a header, of at most `limit` bytes once unpacked.
std::string inflate_raw(std::string_view bytes, std::size_t limit);

}  // namespace fovea
