#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/io/dicom/dicom_values.h"
#include "fovea/io/image/pixel_canvas.h"

namespace fovea {

/// A frame's number in its file, and on a canvas.
struct FrameTarget {
  std::int64_t stored = 0;
  std::int64_t placed = 0;
};

/// An open DICOM image, whose frames any thread may read. Opening it decodes no pixel. Failures
/// are InputErrors with the cause but no path.
class DicomImageFile {
 public:
  explicit DicomImageFile(const Path& path, bool as_labels = false);

  const FrameSettings& settings() const { return settings_; }
  const DicomValueKind& kind() const { return map_.kind(); }
  StoredShape shape() const;

  /// The header of each frame, where there are several with a position each; else empty.
  std::vector<DicomInfo> slices() const;
  /// The frames stack by stack, each by rising position; empty unless they are slices.
  std::vector<std::int64_t> slice_order() const;
  /// An image without pixels that has the frame's header, display rules and place.
  Image described(std::int64_t frame) const;

  /// Throws unless the file holds the frames that it declares. It decodes none.
  void require_frames() const;
  /// Has a codec confirm the size too, as is due before many frames are allocated.
  void confirm_size() const;
  /// `whole` is the kind of all the canvas's frames.
  void decode(const std::vector<FrameTarget>& frames, PixelCanvas& canvas,
              const DicomValueKind& whole) const;
  /// As an image of its own.
  Image read_frame(std::int64_t frame) const;

 private:
  DicomFile file_;
  DicomPixelFormat format_;
  FrameSettings settings_;
  DicomValueMap map_;
};

}  // namespace fovea
