// The axes along which a TIFF's pages lie, and the two short descriptions that name them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/io/image/length_units.h"
#include "fovea/io/image/pixel_canvas.h"

namespace fovea {

/// As many as libtiff reads pages.
inline constexpr std::int64_t kMaxTiffPlanes = 1 << 20;

struct TiffAxis {
  /// One of kTiffAxisOrder.
  char name = 'Q';
  std::int64_t size = 1;
};
/// The slowest first.
using TiffAxes = std::vector<TiffAxis>;

/// As in an Image: unknown, time and depth make its frames; then rows, columns and channels.
inline constexpr std::string_view kTiffAxisOrder = "QTZYXC";

/// Over all axes of that name.
std::int64_t axis_size(const TiffAxes& axes, char name);
std::int64_t frame_count(const TiffAxes& axes);
/// Throws InputError past kMaxTiffPlanes.
std::int64_t plane_count(const TiffAxes& axes);

struct PlanePlace {
  std::int64_t frame = 0;
  /// Counted in planes, each of which may have several channels.
  std::int64_t channel = 0;
};
PlanePlace place_of_plane(const TiffAxes& axes, std::int64_t plane);

/// What a description says of a file's pages.
struct TiffStack {
  /// Who speaks, for messages: "ImageJ".
  std::string source;
  /// Of the planes, which are pages.
  TiffAxes axes;
  /// Where a page is not a picture but just the array's last axes: those. `axes` may then hold
  /// rows and columns.
  TiffAxes page_axes;
  /// Whether the planes may follow the first one in the file, without directories of their own.
  bool may_lack_directories = false;
  /// Millimetres.
  std::optional<Vector3> spacing;
};

/// The size of a pixel in millimetres, from a TIFF's pixels per unit. Nothing for the 72 or 300
/// dots per inch of a picture, which tell of a screen or a printer.
std::optional<double> pixel_size_of(float resolution, double unit_millimetres);

bool is_imagej_description(std::string_view text);
/// `resolution`: the page's, across and down, or 0.
TiffStack read_imagej_description(std::string_view text, const StoredShape& page,
                                  const std::array<float, 2>& resolution);

/// The description of pages that run by time, depth and then `channel_pages`, with sizes in
/// imagej_unit().
std::string imagej_description(const ImageDescription& described, std::int64_t frames,
                               std::int64_t channel_pages);
std::string_view imagej_unit(const Geometry& geometry);

/// tifffile's {"shape": [...], "axes": "..."}. Nothing for other text, or for a description that
/// an editor has copied onto pages of another size. `page.channels` counts samples.
std::optional<TiffStack> read_array_description(std::string_view text, const StoredShape& page,
                                                bool planar);
/// Whether that description names channels, depth or time.
bool names_stack_axes(std::string_view text);

}  // namespace fovea
