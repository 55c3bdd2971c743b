#include "fovea/io/dicom/frame_codecs.h"

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

/// Unpacks `count` bytes to every `stride`th place of `target`.
void unpack_rle_segment(std::string_view packed, std::int64_t count, char* target, int stride) {
  std::int64_t done = 0;
  while (done < count) {
    const int code = packed.empty() ? 0 : static_cast<unsigned char>(packed.front());
    const bool repeats = code > 128;
    const std::size_t used = code >= 128 ? 1 + static_cast<std::size_t>(repeats) : code + 2;
    if (packed.size() < used) {
      throw InputError("truncated or damaged: a run-length frame ends before its pixels do");
    }
    const std::int64_t run = repeats ? 257 - code : static_cast<std::int64_t>(used) - 1;
    for (std::int64_t index = 0; index < run && done < count; ++index) {
      target[done++ * stride] = packed[repeats ? 1 : 1 + index];
    }
    packed.remove_prefix(used);
  }
}

}  // namespace

void require_frame_layout(const FrameLayout& found, const FrameLayout& expected) {
  if (found.height != expected.height || found.width != expected.width ||
      found.samples != expected.samples) {
    throw InputError(
        "a compressed frame has {} x {} pixels of {} samples, but the header declares {} x {} of "
        "{}",
        found.width, found.height, found.samples, expected.width, expected.height,
        expected.samples);
  }
}

std::string decode_rle_frame(std::string_view bytes, const FrameLayout& layout, int value_bytes) {
  constexpr double best_ratio = 64;
  const std::int64_t pixels = layout.height * layout.width;
  const std::int64_t segments = layout.samples * value_bytes;
  const auto header = [&](std::int64_t index) { return number_at(bytes, 4 * index, 4, false); };
  if (header(0) != segments) {
    throw InputError("a run-length frame has {} segments; expected {}", header(0), segments);
  }
  require_plausible_size(static_cast<double>(pixels * segments), static_cast<double>(bytes.size()),
                         best_ratio);
  std::string planes(pixels * segments, '\0');
  for (std::int64_t segment = 0; segment < segments; ++segment) {
    const std::size_t begin = header(segment + 1);
    const std::size_t end = segment + 1 < segments ? header(segment + 2) : bytes.size();
    if (begin > end || end > bytes.size()) {
      throw InputError("damaged: a run-length segment lies outside its frame");
    }
    // A sample's segments start with its highest byte.
    char* plane = planes.data() + segment / value_bytes * pixels * value_bytes;
    unpack_rle_segment(bytes.substr(begin, end - begin), pixels,
                       plane + (value_bytes - 1 - segment % value_bytes), value_bytes);
  }
  return planes;
}

}  // namespace fovea
