#include "fovea/io/tiff/tiff_layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/io/tiff/ome_set.h"
#include "fovea/io/tiff/tiff_decoder.h"

namespace fovea {
namespace {

using TiffDirectories = std::vector<TiffDirectory>;

void require_decodable(const TiffDirectory& directory) {
  if (!directory.fault.empty()) {
    throw InputError(directory.fault);
  }
}

/// The first page, unless that is a thumbnail. Not all writers mark one as such.
const TiffDirectory& main_tiff_page(const TiffDirectories& directories, bool is_described) {
  const auto is_full = [](const TiffDirectory& page) { return !page.is_reduced && !page.is_mask; };
  const auto full = std::ranges::find_if(directories, is_full);
  const TiffDirectory& first = full == directories.end() ? directories.front() : *full;
  if (is_described || std::ranges::count(directories, first.kind, &TiffDirectory::kind) > 1) {
    return first;
  }
  const TiffDirectory* largest = &first;
  for (const TiffDirectory& page : directories) {
    if (is_full(page) && page.kind.height >= 2 * largest->kind.height &&
        page.kind.width >= 2 * largest->kind.width) {
      largest = &page;
    }
  }
  return *largest;
}

std::array<float, 2> tiff_resolution(const TiffFile& file) {
  return {file.field<float>(TIFFTAG_XRESOLUTION, 0), file.field<float>(TIFFTAG_YRESOLUTION, 0)};
}

std::optional<Vector3> spacing_of_resolution(const TiffFile& file) {
  const auto unit = file.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
  const std::optional<double> millimetres =
      millimetres_per(unit == RESUNIT_INCH ? "inch" : (unit == RESUNIT_CENTIMETER ? "cm" : ""));
  if (!millimetres) {
    return std::nullopt;
  }
  const auto [across, down] = tiff_resolution(file);
  const std::optional<double> width = pixel_size_of(across, *millimetres);
  const std::optional<double> height = pixel_size_of(down, *millimetres);
  return width && height ? std::optional(Vector3{*width, *height, 1}) : std::nullopt;
}

TiffStack read_tiff_stack(const TiffFile& file, const TiffPage& page) {
  const std::string description = file.description();
  if (is_imagej_description(description)) {
    return read_imagej_description(description, page.shape, tiff_resolution(file));
  }
  if (page.samples.mixes() || page.rendered) {
    return {};
  }
  return read_array_description(description, page.shape, page.planar).value_or(TiffStack());
}

[[noreturn]] void lacks_tiff_planes(const TiffStack& stack, std::int64_t found) {
  throw InputError(
      "its {} description declares {} planes, and the pages hold {}; the file was cut short, or "
      "edited by a program that kept the old description; copy or save it again",
      stack.source, plane_count(stack.axes), found);
}

/// The planes are the pages that are like the main one, in their order.
void lay_out_tiff_pages(const TiffFile& file, const TiffDirectories& directories,
                        const TiffDirectory& main, TiffLayout& layout) {
  std::vector<const TiffDirectory*> pages;
  std::int64_t described_alike = 0;
  for (const TiffDirectory& page : directories) {
    if (&page == &main || (page.kind == main.kind && !page.is_mask)) {
      pages.push_back(&page);
      described_alike += page.description_hash == main.description_hash ? 1 : 0;
    }
  }
  TiffStack& stack = layout.stack;
  const std::int64_t found = std::ssize(pages);
  const std::int64_t declared = plane_count(stack.axes);
  if (found < declared) {
    const std::int64_t held =
        found == 1 && stack.may_lack_directories ? count_planes_in_a_row(file, layout.page) : found;
    if (held < declared) {
      lacks_tiff_planes(stack, held);
    }
    return;
  }
  if (declared == axis_size(stack.axes, 'Q') && stack.page_axes.empty()) {
    stack.axes = {{'Q', found}};
  } else if (described_alike * declared == found) {
    stack.axes.insert(stack.axes.begin(), {'Q', described_alike});  // Appended one by one.
  }
  for (std::int64_t index = 0; index < plane_count(stack.axes); ++index) {
    require_decodable(*pages[index]);
    layout.planes.push_back({0, pages[index]->offset, index});
  }
}

bool is_one_ome_plane(const OmeImage& image, const TiffPage& page) {
  return std::ranges::all_of(image.axes, [&](const TiffAxis& axis) {
    return axis.size == 1 || (axis.name == 'C' && axis.size == page.samples.count);
  });
}

/// The image's axes, counted in pages.
TiffAxes ome_plane_axes(const OmeImage& image, const TiffPage& page) {
  TiffAxes axes = image.axes;
  std::int64_t& channels = std::ranges::find(axes, 'C', &TiffAxis::name)->size;
  const bool channels_fit = channels == 1 || channels % page.samples.count == 0;
  if (image.height != page.shape.height || image.width != page.shape.width || !channels_fit) {
    throw InputError(
        "its OME description declares {} x {} pixels with {} channels, and its page has {} x {} "
        "with {}; it was edited by a program that kept the old description; save it again",
        image.width, image.height, channels, page.shape.width, page.shape.height,
        page.samples.count);
  }
  channels = std::max<std::int64_t>(channels / page.samples.count, 1);
  return axes;
}

std::int64_t first_ome_plane(const OmeRun& run, const TiffAxes& axes) {
  std::int64_t plane = 0;
  for (const TiffAxis& axis : axes) {
    const std::int64_t index =
        axis.name == 'T' ? run.time : (axis.name == 'Z' ? run.slice : run.channel);
    if (index >= axis.size) {
      throw InputError("its OME description contradicts itself: First{} is {}, on an axis of {}",
                       axis.name, index, axis.size);
    }
    plane = (plane * axis.size) + index;
  }
  return plane;
}

void add_ome_run(const OmeRun& run, const TiffDirectories& pages, std::size_t file,
                 std::vector<bool>& placed, TiffLayout& layout) {
  const std::int64_t first = first_ome_plane(run, layout.stack.axes);
  const std::int64_t count =
      std::min({run.pages == 0 ? std::ssize(pages) : run.pages, std::ssize(placed) - first,
                std::ssize(pages) - run.first_page});
  for (std::int64_t step = 0; step < count; ++step) {
    const TiffDirectory& page = pages[run.first_page + step];
    require_decodable(page);
    if (page.kind != kind_of(layout.page)) {
      throw InputError("page {} differs in size or type from the other planes of its OME image",
                       run.first_page + step + 1);
    }
    if (placed[first + step]) {
      throw InputError("its OME description contradicts itself: two pages hold plane {}",
                       first + step + 1);
    }
    placed[first + step] = true;
    layout.planes.push_back({file, page.offset, first + step});
  }
}

void lay_out_ome_planes(const OmeImage& image, const TiffDirectories& own, TiffLayout& layout) {
  layout.stack = {
      .source = "OME", .axes = ome_plane_axes(image, layout.page), .spacing = image.spacing};
  std::vector<bool> placed(plane_count(layout.stack.axes));
  std::map<std::string, std::vector<const OmeRun*>> runs_by_file;
  for (const OmeRun& run : image.runs) {
    runs_by_file[run.file].push_back(&run);
  }
  const Path path = layout.files.front();
  for (const auto& [name, runs] : runs_by_file) {
    if (name == path.filename().string()) {
      for (const OmeRun* run : runs) {
        add_ome_run(*run, own, 0, placed, layout);
      }
      continue;
    }
    layout.files.push_back(ome_file_beside(path, name));
    try {
      const TiffDirectories pages =
          list_tiff_directories(TiffFile(layout.files.back()), layout.reading);
      for (const OmeRun* run : runs) {
        add_ome_run(*run, pages, layout.files.size() - 1, placed, layout);
      }
    } catch (const InputError& error) {
      throw InputError("its part {}: {}", name, error.what());
    }
  }
  if (layout.planes.size() < placed.size()) {
    lacks_tiff_planes(layout.stack, std::ssize(layout.planes));
  }
}

/// Takes the mask pages, and counts the pages that have no part in the image.
void account_for_other_pages(const TiffDirectories& directories, TiffLayout& layout) {
  std::set<std::uint64_t> used{layout.directory};
  for (const TiffPlane& plane : layout.planes) {
    used.insert(plane.file == 0 ? plane.directory : layout.directory);
  }
  const TiffPageKind kind = kind_of(layout.page);
  std::int64_t alike = 0;
  std::int64_t unlike = 0;
  for (const TiffDirectory& page : directories) {
    if (used.contains(page.offset) || page.is_reduced) {
      continue;
    }
    if (page.is_mask && page.fault.empty() && page.kind.height == kind.height &&
        page.kind.width == kind.width && page.kind.channels == 1 && page.kind.type == at::kByte) {
      layout.masks.push_back(page.offset);
    } else {
      ++(page.kind == kind ? alike : unlike);
    }
  }
  if (std::ssize(layout.masks) != frame_count(layout.stack.axes) ||
      !layout.stack.page_axes.empty()) {
    unlike += std::ssize(layout.masks);
    layout.masks.clear();
  }
  if (alike > 0) {
    layout.passed_over.push_back(
        fmt::format("{} pages beyond its {} description", alike, layout.stack.source));
  }
  if (unlike > 0) {
    layout.passed_over.push_back(fmt::format("{} pages of another size or type", unlike));
  }
}

}  // namespace

TiffLayout read_tiff_layout(const Path& path, const TiffFile& file, bool as_labels) {
  const std::string description = file.description();
  const bool is_ome = is_ome_description(description);
  const bool is_described =
      is_ome || is_imagej_description(description) || names_stack_axes(description);
  TiffLayout layout{.reading = {as_labels, is_described}, .files = {path}};
  const TiffDirectories directories = list_tiff_directories(file, layout.reading);
  const TiffDirectory& main = main_tiff_page(directories, is_described);
  require_decodable(main);
  file.turn_to(main.offset);
  layout.directory = main.offset;
  layout.page = describe_tiff_page(file, layout.reading);

  const std::vector<OmeImage> images =
      is_ome ? ome_images_in(path, description) : std::vector<OmeImage>();
  const auto fitting = std::ranges::find_if(images, [&](const OmeImage& image) {
    return image.height == main.kind.height && image.width == main.kind.width;
  });
  // A plane that was cropped or resized under its old description is still that plane.
  if (fitting == images.end() &&
      (images.empty() || is_one_ome_plane(images.front(), layout.page))) {
    layout.stack = read_tiff_stack(file, layout.page);
    lay_out_tiff_pages(file, directories, main, layout);
    account_for_other_pages(directories, layout);
  } else {
    lay_out_ome_planes(fitting == images.end() ? images.front() : *fitting, directories, layout);
    if (images.size() > 1) {
      layout.passed_over.push_back(fmt::format("{} more OME images", images.size() - 1));
    } else {
      account_for_other_pages(directories, layout);
    }
  }
  if (!layout.stack.spacing) {
    layout.stack.spacing = spacing_of_resolution(file);
  }
  return layout;
}

}  // namespace fovea
