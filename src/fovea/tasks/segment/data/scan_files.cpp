#include "fovea/tasks/segment/data/scan_files.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/dicom/dicom_role.h"
#include "fovea/io/image/image_names.h"
#include "fovea/io/mask/dicom_mask.h"
#include "fovea/io/passed_over.h"

namespace fovea::segment {
namespace {

constexpr std::size_t kChannelMarkLength = 5;

/// The name without its "_0003", and that number.
std::optional<std::pair<std::string, std::size_t>> split_channel_mark(std::string name) {
  const std::string stem = without_image_suffix(name);
  const std::string digits = closing_digits(stem);
  if (digits.size() != kChannelMarkLength - 1 || !stem.ends_with("_" + digits)) {
    return std::nullopt;
  }
  return std::pair(name.erase(stem.size() - kChannelMarkLength, kChannelMarkLength),
                   static_cast<std::size_t>(*parse_integer(digits)));
}

Case series_case(Case first_slice, const DicomVolume& volume, bool has_folder_to_itself) {
  const auto named = [&](const Path& slice) {
    const Path folder = slice.parent_path();
    const Path own = absolute_path(first_slice.file()).parent_path().filename();
    return has_folder_to_itself ? (folder.empty() ? own : folder)
                                : folder / safe_file_name(volume.name);
  };
  auto& detail = first_slice.as<ScanDetail>();
  detail.series = volume;
  detail.output = named(detail.output);
  first_slice.name = named(first_slice.name).generic_string();
  return first_slice;
}

std::int64_t shared_folders(const Path& one, const Path& other) {
  return std::distance(one.begin(),
                       std::mismatch(one.begin(), one.end(), other.begin(), other.end()).first);
}

/// The series that the mask names. Anonymisers repeat and lose UIDs, so the nearest folder decides
/// among several, and among all if none is named.
Case* series_under(const Path& mask, const std::multimap<std::string, Case*>& by_uid) {
  std::vector<Case*> candidates;
  const std::vector<std::string> named = series_under_dicom_mask(mask);
  for (const std::string& uid : std::set(named.begin(), named.end())) {
    for (auto [found, end] = by_uid.equal_range(uid); found != end; ++found) {
      candidates.push_back(found->second);
    }
  }
  for (auto any = by_uid.begin(); named.empty() && any != by_uid.end(); ++any) {
    candidates.push_back(any->second);
  }
  const auto nearness = [&](const Case* scan) { return shared_folders(scan->file(), mask); };
  std::ranges::stable_sort(candidates, std::greater(), nearness);
  if (candidates.size() > 1 && nearness(candidates[0]) == nearness(candidates[1])) {
    throw InputError("{}: it fits both {} and {}; name the pairs in a table of `image` and `mask`",
                     mask.string(), candidates[0]->name, candidates[1]->name);
  }
  return candidates.empty() ? nullptr : candidates.front();
}

void forget_passed_over(const Path& file) {
  if (PassedOver* const passed = PassedOver::current()) {
    for (auto& [kind, files] : passed->other_kinds) {
      files.erase(file);
    }
    std::erase_if(passed->other_kinds, [](const auto& kind) { return kind.second.empty(); });
  }
}

}  // namespace

std::string channel_role(std::size_t file) {
  return file == 0 ? kMainImage : fmt::format("{} {:04}", kMainImage, file);
}

std::vector<std::string> channel_roles(const Case& scan) {
  std::vector<std::string> roles;
  while (scan.images.contains(channel_role(roles.size()))) {
    roles.push_back(channel_role(roles.size()));
  }
  return roles;
}

Cases scans_of_files(const std::vector<Path>& files, const Path& folder) {
  Cases scans;
  for (const Path& file : files) {
    const Path name = file.lexically_relative(folder);
    scans.push_back({.name = name.generic_string(),
                     .images = {{kMainImage, {file}}},
                     .detail = ScanDetail{.output = name}});
  }
  return scans;
}

Cases with_channel_files_joined(const Cases& scans) {
  Cases joined;
  std::map<std::string, std::size_t> places;
  for (const Case& file : scans) {
    const auto mark = split_channel_mark(file.name);
    if (!mark) {
      return {};
    }
    const auto [place, is_new] = places.try_emplace(mark->first, joined.size());
    if (is_new) {
      const Path output = split_channel_mark(file.as<ScanDetail>().output)->first;
      joined.push_back({.name = mark->first, .detail = ScanDetail{.output = output}});
    }
    joined[place->second].images[channel_role(mark->second)] = {file.file()};
  }
  if (std::ranges::none_of(joined,
                           [](const Case& scan) { return scan.images.contains(kMainImage); })) {
    return {};
  }
  for (Case& scan : joined) {
    if (const std::size_t count = channel_roles(scan).size(); count < scan.images.size()) {
      const std::string file = scan.images.begin()->second.path.string();
      scan.fault = {FindingKind::missing,
                    Severity::error,
                    fmt::format("{}: its channel _{:04} is missing", file, count),
                    {file}};
    }
  }
  return joined;
}

Cases with_series_joined(Cases scans, Findings& findings) {
  std::map<Path, std::map<Path, Case>> slices_by_folder;
  Cases joined;
  for (Case& scan : scans) {
    const Path file = scan.file();
    if (has_plain_image_suffix(file) || !has_dicom_content(file)) {
      joined.push_back(std::move(scan));
    } else {
      slices_by_folder[file.parent_path()][file] = std::move(scan);
    }
  }
  for (auto& [folder, slices] : slices_by_folder) {
    std::vector<Path> files;
    std::ranges::transform(slices, std::back_inserter(files),
                           [](const auto& slice) { return slice.first; });
    DicomListing listing = list_dicom_volumes(files);
    // A file that holds a whole volume is a scan as it is.
    std::erase_if(listing.volumes, [](const DicomVolume& volume) {
      return volume.slices.front().file == volume.slices.back().file;
    });
    for (const DicomVolume& volume : listing.volumes) {
      joined.push_back(
          series_case(slices.at(volume.slices.front().file), volume, listing.volumes.size() == 1));
    }
    if (listing.volumes.empty()) {
      std::ranges::transform(slices, std::back_inserter(joined),
                             [](auto& slice) { return std::move(slice.second); });
    } else if (!listing.passed_over.empty()) {
      findings.push_back(
          {FindingKind::left_out,
           Severity::warning,
           fmt::format("{}: passed over: {}", folder.string(), join(listing.passed_over, ", ")),
           {folder.string()}});
    }
  }
  return joined;
}

void pair_dicom_masks(Cases& scans, const std::vector<Path>& masks) {
  std::multimap<std::string, Case*> by_uid;
  for (Case& scan : scans) {
    if (const std::optional<DicomVolume>& series = scan.as<ScanDetail>().series) {
      by_uid.emplace(series->series_uid, &scan);
    } else if (has_dicom_content(scan.file())) {
      for (const DicomVolume& volume : list_dicom_volumes({scan.file()}).volumes) {
        by_uid.emplace(volume.series_uid, &scan);
      }
    }
  }
  for (const Path& mask : masks) {
    Case* scan = series_under(mask, by_uid);
    if (scan == nullptr) {
      continue;
    }
    forget_passed_over(mask);
    if (const auto [other, is_new] = scan->images.try_emplace(kMaskRole, ImageSource{mask});
        !is_new) {
      scan->fault = {
          FindingKind::bad_label,
          Severity::error,
          fmt::format("{} and {}: each is a mask of {}; keep one, or choose with --mask-suffix",
                      other->second.path.string(), mask.string(), scan->name),
          {other->second.path.string(), mask.string()}};
    }
  }
}

void note_left_out(Findings& findings, const std::vector<Path>& files, const std::string& what) {
  if (!files.empty()) {
    const std::vector<std::string> names(files.begin(), files.end());
    findings.push_back(
        {FindingKind::left_out, Severity::warning,
         fmt::format("{} {}, and are left out: {}", names.size(), what, join_first(names, 3)),
         names});
  }
}

}  // namespace fovea::segment
