#include "fovea/io/frame_codecs.h"

#include "fovea/base/error.h"

namespace fovea {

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

}  // namespace fovea
