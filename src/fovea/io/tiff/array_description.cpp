#include <algorithm>

#include "fovea/base/json/json_reader.h"
#include "fovea/io/tiff/tiff_axes.h"

namespace fovea {
namespace {

/// As in NumPy.
constexpr std::size_t kMostArrayAxes = 64;

/// Names are 'Q' where the text gives none, or none for rows and columns.
std::optional<TiffAxes> array_axes(const Json& array) {
  if (!array.is_object() || !array.contains("shape") || !array["shape"].is_array() ||
      array["shape"].size() > kMostArrayAxes) {
    return std::nullopt;
  }
  const Json& shape = array["shape"];
  std::string names =
      array.contains("axes") && array["axes"].is_string() ? array["axes"].get<std::string>() : "";
  std::ranges::transform(names, names.begin(), [](char name) {
    return static_cast<char>(name >= 'a' && name <= 'z' ? name - 'a' + 'A' : name);
  });
  if (names.size() != shape.size() || std::ranges::count(names, 'Y') != 1 ||
      std::ranges::count(names, 'X') != 1) {
    names.assign(shape.size(), 'Q');
  }
  TiffAxes axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const double size = shape[axis].is_number_integer() ? shape[axis].get<double>() : 0;
    if (size < 1 || size > 1e15) {
      return std::nullopt;
    }
    // S stands for the samples of a pixel, and E for wavelengths.
    const char name = names[axis] == 'S' || names[axis] == 'E' ? 'C' : names[axis];
    axes.push_back({kTiffAxisOrder.find(name) == std::string_view::npos ? 'Q' : name,
                    static_cast<std::int64_t>(size)});
  }
  return axes;
}

Json array_json(std::string_view text) {
  return text.starts_with('{') ? parse_json_or_null(text) : Json();
}

/// Without names, only the sizes tell [height, width, bands] from [frames, height, width]. As
/// frames, such an array would be slivers.
bool ends_in_bands(const TiffAxes& axes) {
  if (axes.size() < 3) {
    return false;
  }
  const std::int64_t bands = axes.back().size;
  const std::int64_t width = axes[axes.size() - 2].size;
  const std::int64_t height = axes[axes.size() - 3].size;
  const std::int64_t side = std::min(height, width);
  return bands < 16 ? 2 * bands <= side || (height == width && bands < side)
                    : bands <= 64 && 8 * bands <= side;
}

}  // namespace

bool names_stack_axes(std::string_view text) {
  return std::ranges::any_of(array_axes(array_json(text)).value_or(TiffAxes()),
                             [](const TiffAxis& axis) {
                               return axis.name == 'C' || axis.name == 'Z' || axis.name == 'T';
                             });
}

std::optional<TiffStack> read_array_description(std::string_view text, const StoredShape& page,
                                                bool planar) {
  const Json array = array_json(text);
  std::optional<TiffAxes> axes = array_axes(array);
  if (!axes) {
    return std::nullopt;
  }
  const bool is_named = std::ranges::count(*axes, 'Y', &TiffAxis::name) > 0;
  TiffAxes picture{{'Y', page.height}, {'X', page.width}};
  picture.insert(planar ? picture.begin() : picture.end(), {'C', page.channels});
  const auto is_single = [](const TiffAxis& axis) { return axis.size == 1; };
  std::erase_if(*axes, is_single);
  std::erase_if(picture, is_single);
  const bool has_bands =
      !is_named && page.channels == 1 && picture.size() == 2 && ends_in_bands(*axes);
  for (std::size_t back = 1; has_bands && back <= 3; ++back) {
    (*axes)[axes->size() - back].name = kTiffAxisOrder[kTiffAxisOrder.size() - back];
  }
  const auto page_start = axes->end() - std::min(std::ssize(picture), std::ssize(*axes));
  const TiffAxes last(page_start, axes->end());
  if (!std::ranges::equal(last, picture, {}, &TiffAxis::size, &TiffAxis::size)) {
    return std::nullopt;
  }
  TiffStack stack{.source = "array",
                  .axes = TiffAxes(axes->begin(), page_start),
                  .may_lack_directories = array.contains("truncated")};
  if ((is_named || has_bands) &&
      (!std::ranges::equal(last, picture, {}, &TiffAxis::name, &TiffAxis::name) ||
       axis_size(*axes, 'Y') != page.height || axis_size(*axes, 'X') != page.width)) {
    stack.page_axes = last.empty() ? TiffAxes(1) : last;
  }
  return stack;
}

}  // namespace fovea
