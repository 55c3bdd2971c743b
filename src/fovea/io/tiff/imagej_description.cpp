#include <algorithm>
#include <cmath>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/tiff/tiff_axes.h"

namespace fovea {
namespace {

/// The description's lines of key=value.
class ImageJFields {
 public:
  explicit ImageJFields(std::string_view description) {
    for (const std::string& line : split(description, '\n')) {
      if (const std::size_t sign = line.find('='); sign != std::string::npos) {
        values_[trim(line.substr(0, sign))] = trim(line.substr(sign + 1));
      }
    }
  }

  std::string text(const std::string& key, const std::string& absent = "") const {
    const auto found = values_.find(key);
    return found == values_.end() ? absent : found->second;
  }

  std::int64_t count(const std::string& key) const {
    const std::optional<std::int64_t> value = parse_integer(text(key, "1"));
    if (!value || *value < 1) {
      throw InputError("its ImageJ description has no count after '{}='; expected 1 or more", key);
    }
    return *value;
  }

 private:
  std::map<std::string, std::string> values_;
};

std::optional<Vector3> imagej_spacing(const ImageJFields& fields,
                                      const std::array<float, 2>& resolution) {
  const std::string unit = fields.text("unit");
  const std::optional<double> across = millimetres_per(unit);
  const std::optional<double> down = millimetres_per(fields.text("yunit", unit));
  const std::optional<double> deep = millimetres_per(fields.text("zunit", unit));
  if (!across || !down) {
    return std::nullopt;
  }
  const float per_width = resolution[0] > 0 ? resolution[0] : 1;
  const std::optional<double> width = pixel_size_of(per_width, *across);
  const std::optional<double> height =
      pixel_size_of(resolution[1] > 0 ? resolution[1] : per_width, *down);
  if (!width || !height) {
    return std::nullopt;
  }
  // A stack that was taken from the top down has a negative step.
  const double step = std::abs(parse_real(fields.text("spacing")).value_or(0));
  return Vector3{*width, *height, (step > 0 ? step : 1) * deep.value_or(*across)};
}

}  // namespace

bool is_imagej_description(std::string_view text) {
  return text.starts_with("ImageJ=") || text.starts_with("SCIFIO=");
}

TiffStack read_imagej_description(std::string_view text, const StoredShape& page,
                                  const std::array<float, 2>& resolution) {
  const ImageJFields fields(text);
  const std::int64_t images = fields.count("images");
  const std::int64_t times = fields.count("frames");
  const std::int64_t slices = fields.count("slices");
  std::int64_t channels = fields.count("channels");
  const std::int64_t frames = plane_count({{'T', times}, {'Z', slices}});
  if (channels == page.channels && images <= frames) {
    channels = 1;  // Some writers declare the samples of a colour page as channels.
  }
  std::string order = lowercase(fields.text("order"));
  if (!std::ranges::is_permutation(order, std::string_view("czt"))) {
    order = "czt";
  }
  TiffStack stack{.source = "ImageJ",
                  .may_lack_directories = true,
                  .spacing = imagej_spacing(fields, resolution)};
  const char depth = fields.text("depth") == "false" ? 'Q' : 'Z';
  for (const char letter : order) {
    stack.axes.insert(stack.axes.begin(), letter == 'c'   ? TiffAxis{'C', channels}
                                          : letter == 'z' ? TiffAxis{depth, slices}
                                                          : TiffAxis{'T', times});
  }
  const std::int64_t planes = plane_count(stack.axes);
  if (images > 1 && images % planes != 0) {
    throw InputError(
        "its ImageJ description contradicts itself: {} channels, {} slices and {} frames do not "
        "make {} images; save it again from ImageJ",
        channels, slices, times, images);
  }
  if (images > planes) {
    stack.axes.insert(stack.axes.begin(), {'Q', images / planes});
  }
  return stack;
}

std::string_view imagej_unit(const Geometry& geometry) {
  return geometry.spacing()[0] < 0.05 ? "micron" : "mm";
}

std::string imagej_description(const ImageDescription& described, std::int64_t frames,
                               std::int64_t channel_pages) {
  std::string text = fmt::format("ImageJ=1.11a\nimages={}\n", frames * channel_pages);
  const std::int64_t times =
      described.time_points > 1 && frames % described.time_points == 0 ? described.time_points : 1;
  if (channel_pages > 1) {
    text += fmt::format("channels={}\nhyperstack=true\nmode=grayscale\n", channel_pages);
  }
  if (times > 1) {
    text += fmt::format("frames={}\n", times);
  }
  // ImageJ heeds the other axes only if all multiply to the pages. It passes over "depth".
  if (frames > times && (described.has_depth || times > 1 || channel_pages > 1)) {
    text += fmt::format("slices={}\n", frames / times);
    text += described.has_depth || times > 1 ? "" : "depth=false\n";
  }
  if (const std::optional<Geometry>& geometry = described.place.geometry) {
    const std::string_view unit = imagej_unit(*geometry);
    text += fmt::format("unit={}\nspacing={:.12g}\n", unit,
                        geometry->spacing()[2] / *millimetres_per(unit));
  }
  return text;
}

}  // namespace fovea
