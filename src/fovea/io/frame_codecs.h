#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace fovea {

/// What a DICOM header says of one compressed frame. The frame must agree.
struct FrameLayout {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t samples = 0;
};

/// One decoded frame, with the samples of a pixel side by side.
struct DecodedFrame {
  /// Signed values are in two's complement.
  std::vector<std::uint16_t> values;
  /// The decoder has turned the frame's own colour space into RGB.
  bool made_rgb = false;
};

/// Throws InputError unless a compressed frame has the size that was expected.
void require_frame_layout(const FrameLayout& found, const FrameLayout& expected);

/// Lossy or lossless JPEG of up to 16 bits. `ycbcr` is what holds unless the stream says otherwise.
DecodedFrame decode_jpeg_frame(std::string_view bytes, const FrameLayout& layout, bool ycbcr);

}  // namespace fovea
