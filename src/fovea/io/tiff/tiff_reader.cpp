#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/image/no_data.h"
#include "fovea/io/tiff/geotiff.h"
#include "fovea/io/tiff/ome_set.h"
#include "fovea/io/tiff/tiff_decoder.h"
#include "fovea/io/tiff/tiff_layout.h"

namespace fovea {
namespace {

class TiffReader {
 public:
  TiffReader(const Path& path, bool as_labels)
      : file_(path), layout_(read_tiff_layout(path, file_, as_labels)), axes_(layout_.stack.axes) {
    axes_.insert(axes_.end(), layout_.stack.page_axes.begin(), layout_.stack.page_axes.end());
    shape_ = layout_.page.shape;
    shape_.frames = frame_count(axes_);
    if (is_rearranged()) {
      shape_ = {shape_.frames, axis_size(axes_, 'Y'), axis_size(axes_, 'X'), axis_size(axes_, 'C')};
    } else {
      shape_.channels *= axis_size(axes_, 'C');
    }
    require_within_limits(shape_,
                          static_cast<std::int64_t>(at::elementSize(layout_.page.samples.type())));
  }

  const StoredShape& shape() const { return shape_; }

  Image read() {
    const TiffPage& page = layout_.page;
    const std::optional<double> no_data =
        read_no_data_number(file_, page.samples, layout_.passed_over);
    ImageDescription described = describe();
    Image image{
        .pixels = decode(layout_.reading, no_data.value_or(0)),
        .full_scale = page.samples.full_scale(),
        .has_alpha = page.has_alpha && !is_rearranged() && shape_.channels == page.shape.channels,
        .orientation = shape_.orientation,
        .described = std::move(described)};
    if (no_data && page.samples.colours == TiffColours::palette) {
      // It is an index, whose colour other indices may have too.
      mark_missing(decode({.as_labels = true}, *no_data).select(3, 0).to(at::kInt) == *no_data,
                   image);
    } else if (no_data) {
      image.described.no_data = decoded_no_data(*no_data, page.samples);
    }
    if (!layout_.masks.empty()) {
      mark_missing(decode_masks() == 0, image);
    }
    return image;
  }

 private:
  bool is_rearranged() const { return !layout_.stack.page_axes.empty(); }

  ImageDescription describe() const {
    ImageDescription described{.has_depth = axis_size(axes_, 'Z') > 1,
                               .passed_over = layout_.passed_over};
    // Whatever else runs outside the slices repeats the volume, as time does.
    if (described.has_depth || axis_size(axes_, 'Q') == 1) {
      described.time_points = shape_.frames / axis_size(axes_, 'Z');
    }
    described.place.map = read_map_place(file_, shape_, described.passed_over);
    if (std::optional<Vector3> spacing = layout_.stack.spacing; spacing && !described.place.map) {
      if (shape_.orientation >= ORIENTATION_LEFTTOP) {
        std::swap((*spacing)[0], (*spacing)[1]);
      }
      if (const Geometry geometry = geometry_of_spacing(*spacing); geometry.is_sound()) {
        described.place.geometry = geometry;
      }
    }
    return described;
  }

  at::Tensor decode(const TiffReading& reading, double empty) const {
    file_.turn_to(layout_.directory);
    const TiffPage main = describe_tiff_page(file_, reading);
    const TiffAxes axes =
        is_rearranged() ? TiffAxes{{'Q', plane_count(layout_.stack.axes)}} : layout_.stack.axes;
    PixelCanvas canvas({frame_count(axes), main.shape.height, main.shape.width,
                        main.shape.channels * axis_size(axes, 'C'), shape_.orientation},
                       main.samples.type());
    if (layout_.planes.empty()) {
      decode_planes_in_a_row(layout_.files.front(), file_, main, axes, canvas);
    }
    std::optional<TiffFile> part;
    std::size_t open_part = 0;
    for (const TiffPlane& plane : layout_.planes) {
      try {
        if (plane.file != 0 && plane.file != open_part) {
          part.emplace(layout_.files[plane.file]);
          open_part = plane.file;
        }
        const TiffFile& file = plane.file == 0 ? file_ : *part;
        file.turn_to(plane.directory);
        const TiffPage page = describe_tiff_page(file, reading);
        file.require(kind_of(page) == kind_of(main));
        decode_tiff_page(file, page, place_of_plane(axes, plane.index), empty, canvas);
      } catch (const InputError& error) {
        if (plane.file == 0) {
          throw;
        }
        throw InputError("its part {}: {}", layout_.files[plane.file].filename().string(),
                         error.what());
      }
    }
    return is_rearranged() ? rearranged(canvas.image().pixels) : canvas.image().pixels;
  }

  /// From pages that are just the array's values in a row.
  at::Tensor rearranged(const at::Tensor& pages) const {
    std::vector<std::int64_t> sizes;
    for (const TiffAxis& axis : axes_) {
      sizes.push_back(axis.size);
    }
    std::vector<std::int64_t> order(axes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](std::int64_t axis) { return kTiffAxisOrder.find(axes_[axis].name); });
    return (layout_.page.planar ? pages.permute({0, 3, 1, 2}) : pages)
        .reshape(sizes)
        .permute(order)
        .contiguous()
        .view({shape_.frames, shape_.height, shape_.width, shape_.channels});
  }

  /// [frames, height, width]; 0 where a pixel is not valid.
  at::Tensor decode_masks() const {
    PixelCanvas canvas({shape_.frames, shape_.height, shape_.width, 1, shape_.orientation},
                       at::kByte);
    for (std::int64_t frame = 0; frame < shape_.frames; ++frame) {
      file_.turn_to(layout_.masks[frame]);
      const TiffPage page = describe_tiff_page(file_, {.as_labels = true});
      file_.require(page.shape.height == shape_.height && page.shape.width == shape_.width &&
                    page.shape.channels == 1 && page.samples.type() == at::kByte);
      decode_tiff_page(file_, page, {.frame = frame}, 0, canvas);
    }
    return canvas.image().pixels.select(3, 0);
  }

  /// `pixels`: bool, [frames, height, width].
  static void mark_missing(const at::Tensor& pixels, Image& image) {
    if (pixels.any().item<bool>()) {
      const at::Tensor values = pixels.unsqueeze(3).expand(image.pixels.sizes());
      image.missing = (image.missing.defined() ? image.missing | values : values).contiguous();
      image.described.no_data = image.described.no_data.value_or(kNanIsNoData);
    }
  }

  TiffFile file_;
  TiffLayout layout_;
  /// The stack's, and then those of a page that is no picture.
  TiffAxes axes_;
  StoredShape shape_;
};

}  // namespace

StoredShape read_tiff_shape(const Path& path) { return TiffReader(path, false).shape(); }

Image read_tiff(const Path& path, const ImageReadOptions& options) {
  return TiffReader(path, options.as_labels).read();
}

// The file with the image's first run of pages stands for the set, and names the others.
ImageFileRole read_tiff_role(const Path& path) {
  const TiffFile file(path, "rmD");  // Leaves the lists of strips and tiles unread.
  const std::string description = file.get() == nullptr ? "" : file.description();
  if (!is_ome_description(description)) {
    return {};
  }
  const std::vector<OmeImage> images = ome_images_in(path, description);
  const std::string name = path.filename().string();
  if (images.empty() || images.front().runs.front().file != name) {
    return {};
  }
  ImageFileRole role;
  std::set<std::string> seen{name};
  for (const OmeRun& run : images.front().runs) {
    if (seen.insert(run.file).second && run.file.find('/') == std::string::npos) {
      role.parts.push_back(path.parent_path() / run.file);
    }
  }
  return role;
}

}  // namespace fovea
