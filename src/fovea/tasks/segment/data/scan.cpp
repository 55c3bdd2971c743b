#include "fovea/tasks/segment/data/scan.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/data/transform/transforms.h"
#include "fovea/tasks/segment/data/scan_files.h"

namespace fovea::segment {
namespace {

/// A volume file's three channels are measurements, and never colours.
bool is_picture(const ImageFacts& facts) {
  const bool is_volume_file =
      facts.format == "nifti" || facts.format == "nrrd" || facts.format == "metaimage";
  const std::int64_t colours = colour_channels(facts);
  return !is_volume_file && (colours == 1 || (colours == 3 && facts.type != at::kFloat));
}

/// A grey picture that was saved in colour has one.
std::int64_t channels_in(const ImageFacts& facts) {
  return is_picture(facts) && !facts.coloured ? 1 : colour_channels(facts);
}

Channels channels_of(const Case& scan) {
  const std::vector<std::string> roles = channel_roles(scan);
  Channels own{.count = 0};
  for (const std::string& role : roles) {
    own.count += channels_in(scan.facts(role));
  }
  own.is_colour = roles.size() == 1 && own.count == 3 && is_picture(scan.facts());
  return own;
}

bool lie_on_one_grid(const ImageFacts& first, const ImageFacts& other) {
  if (first.frames != other.frames || first.height != other.height || first.width != other.width) {
    return false;
  }
  const std::optional<Geometry>& own = first.described.place.geometry;
  const std::optional<Geometry>& theirs = other.described.place.geometry;
  if (!own || !theirs) {
    return true;
  }
  const Vector3 last = {first.width - 1.0, first.height - 1.0, first.frames - 1.0};
  return std::ranges::all_of(
      std::array{Vector3(), last, Vector3{last[0], 0, 0}}, [&](const Vector3& corner) {
        const Vector3 found = own->index_at(theirs->point_at(corner));
        return length({found[0] - corner[0], found[1] - corner[1], found[2] - corner[2]}) < 0.5;
      });
}

at::Tensor channels_from(const Image& image, std::int64_t count) {
  at::Tensor pixels = image.pixels;
  if (image.channels() != count) {
    std::vector<at::Tensor> frames;
    for (std::int64_t frame = 0; frame < image.frames(); ++frame) {
      frames.push_back(with_channels(image, count, frame).to(at::kFloat));
    }
    pixels = at::stack(frames);
  }
  const bool is_inverted = image.dicom && image.dicom->inverted;
  return is_inverted ? image.full_scale - pixels.to(at::kFloat) : pixels;
}

}  // namespace

Channels usual_channels(const Cases& cases) {
  std::map<std::int64_t, std::int64_t> counts;
  bool has_colour = false;
  for (const Case& scan : cases) {
    const Channels own = channels_of(scan);
    ++counts[own.count];
    has_colour |= own.is_colour;
  }
  const auto commonest =
      std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  const std::int64_t count = commonest == counts.end() ? 1 : commonest->first;
  return has_colour && (count == 1 || count == 3) ? Channels{3, true} : Channels{count};
}

bool all_have_geometry(const Study& study) {
  return std::ranges::all_of(study.cases, [](const Case& scan) {
    return scan.facts().described.place.geometry.has_value();
  });
}

std::string channel_mismatch(const Case& scan, const Channels& wanted) {
  const std::vector<std::string> roles = channel_roles(scan);
  const ImageFacts& first = scan.facts();
  if (first.described.time_points > 1 && first.described.time_points != first.frames) {
    return fmt::format("it holds {} time points of a volume; save each as a file",
                       first.described.time_points);
  }
  for (const std::string& role : roles) {
    if (!lie_on_one_grid(first, scan.facts(role))) {
      return fmt::format(
          "its channel {} lies on another grid; register and resample the channels first",
          scan.file(role).string());
    }
  }
  const Channels own = channels_of(scan);
  const bool converts =
      roles.size() == 1 && is_picture(first) && (wanted.is_colour || wanted.count == 1);
  const bool has_alpha_too = roles.size() == 1 && first.channels == wanted.count;
  return own.count == wanted.count || converts || has_alpha_too
             ? ""
             : fmt::format("it has {} channel{}; expected {}", own.count, own.count == 1 ? "" : "s",
                           wanted.count);
}

void find_channel_faults(Cases& cases, const std::optional<DatasetJson>& dataset) {
  Channels wanted = usual_channels(cases);
  std::string source = "as most images have";
  // nnU-Net names a colour picture's channels either way.
  if (dataset && !dataset->modalities.empty() && !wanted.is_colour) {
    wanted.count = std::ssize(dataset->modalities);
    source = "as " + dataset->path.string() + " says";
  }
  for (Case& scan : cases) {
    if (const std::string cause = channel_mismatch(scan, wanted); !cause.empty()) {
      scan.fault = {FindingKind::unsuited,
                    Severity::error,
                    fmt::format("{}: {}{}", scan.place(), cause,
                                cause.starts_with("it has") ? ", " + source : ""),
                    {scan.place()}};
    }
  }
}

Scan read_scan(const Study& study, std::int64_t index, std::int64_t channels) {
  const std::vector<std::string> roles = channel_roles(study[index]);
  Scan scan;
  std::vector<at::Tensor> parts;
  for (const std::string& role : roles) {
    const Image image = study.image(index, role);
    const ImageFacts& facts = study[index].facts(role);
    const std::int64_t own = channels_in(facts);
    parts.push_back(roles.size() == 1 ? channels_from(image, channels)
                                      : channels_from(image, own).to(at::kFloat));
    if (role == kMainImage && no_data_count(facts) > 0) {
      scan.missing = image.missing.all(3);
    }
  }
  scan.pixels = parts.size() == 1 ? parts.front() : at::cat(parts, 3);
  return scan;
}

}  // namespace fovea::segment
