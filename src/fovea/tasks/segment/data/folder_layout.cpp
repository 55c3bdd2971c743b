#include <algorithm>
#include <cctype>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/io/folder.h"
#include "fovea/io/mask/dicom_mask.h"
#include "fovea/tasks/segment/data/layout.h"
#include "fovea/tasks/segment/data/scan_files.h"

namespace fovea::segment {
namespace {

const std::vector<std::string> kImageFolders = {"images", "image", "imgs", "img", "scans"};
const std::vector<std::string> kMaskWords = {"masks",       "mask",          "labels",
                                             "label",       "segmentations", "segmentation",
                                             "annotations", "seg",           "gt"};

/// The files of one folder of DATA, told apart. Each side's names count from its own root.
struct Sides {
  Path image_root;
  Path mask_root;
  std::vector<Path> images;
  std::vector<Path> masks;
};

std::string stem_below(const Path& file, const Path& root) {
  return without_image_suffix(file.lexically_relative(root));
}

/// By what follows the stem of an image in theirs, such as "_mask".
std::map<std::string, std::vector<Path>> masks_by_suffix(const Sides& sides) {
  std::set<std::string> stems;
  for (const Path& image : sides.images) {
    stems.insert(stem_below(image, sides.image_root));
  }
  std::map<std::string, std::vector<Path>> found;
  for (const Path& mask : sides.masks) {
    const std::string stem = stem_below(mask, sides.mask_root);
    for (std::size_t cut = stem.rfind('/') + 2;
         (cut = stem.find_first_of("_-. ", cut)) != std::string::npos; ++cut) {
      if (stems.contains(stem.substr(0, cut))) {
        found[stem.substr(cut)].push_back(mask);
        break;
      }
    }
  }
  return found;
}

bool has_mask_suffix(const Path& file, const Options& options) {
  return without_image_suffix(file).ends_with(options.mask_suffix) ||
         file.string().ends_with(options.mask_suffix);
}

bool has_mask_word(const std::string& name) {
  return std::ranges::any_of(words_of(name), [](const std::string& word) {
    return std::ranges::count(kMaskWords, word) > 0;
  });
}

/// Leaves the one kind of mask that is meant. Within one folder, it also takes masks out of the
/// images.
void choose_masks(Sides& sides, const Options& options, Findings& findings) {
  const bool share_folder = sides.images == sides.masks;
  const std::map<std::string, std::vector<Path>> kinds = masks_by_suffix(sides);
  std::set<Path> marked;
  std::vector<std::string> suffixes;
  for (const auto& [suffix, files] : kinds) {
    marked.insert(files.begin(), files.end());
    suffixes.push_back(suffix);
  }
  // A few images such as "a_2" beside "a" make no kind of mask.
  const bool are_marked = 3 * marked.size() > sides.masks.size();
  if (options.mask_suffix.empty() && are_marked && kinds.size() > 1) {
    throw InputError(
        "{}: several kinds of file could be the masks, which end in {}; choose one with "
        "--mask-suffix",
        sides.mask_root.string(), join_first(suffixes, 6));
  }
  const auto is_chosen = [&](const Path& file) {
    return !options.mask_suffix.empty() ? has_mask_suffix(file, options)
           : !share_folder              ? true
           : are_marked                 ? without_image_suffix(file).ends_with(suffixes.front())
                                        : has_mask_word(stem_below(file, sides.mask_root));
  };
  const auto is_rival = [&](const Path& file) {
    return are_marked && marked.contains(file) && !is_chosen(file);
  };
  std::vector<Path> rivals;
  std::ranges::copy_if(sides.masks, std::back_inserter(rivals), is_rival);
  note_left_out(findings, rivals, "files are masks of another kind than --mask-suffix names");
  std::erase_if(sides.masks, std::not_fn(is_chosen));
  if (share_folder) {
    std::erase_if(sides.images,
                  [&](const Path& file) { return is_chosen(file) || is_rival(file); });
  }
}

Sides find_sides(const Path& folder, const Path& images, const Path& masks) {
  Sides sides{.image_root = images.empty() ? folder : images,
              .mask_root = masks.empty() ? folder : masks};
  sides.images = list_images(sides.image_root);
  sides.masks = sides.image_root == sides.mask_root ? sides.images : list_images(sides.mask_root);
  if (!masks.empty() && lies_within(masks, sides.image_root) &&
      !lies_within(sides.image_root, masks)) {
    const Path place = absolute_path(masks);
    std::erase_if(sides.images, [&](const Path& file) {
      return !path_below(absolute_path(file), place).empty();
    });
  }
  return sides;
}

std::int64_t count_paired(const Pairing& pairing) {
  return std::ssize(pairing.partners) - std::ranges::count(pairing.partners, Path());
}

void add_masks_by_name(Listing& listing, const Sides& sides, bool is_last_try) {
  const Pairing pairing = pair_files_by_core(names_of(listing.cases), sides.mask_root, sides.masks);
  if (!is_last_try && 2 * count_paired(pairing) <= std::ssize(listing.cases)) {
    return;
  }
  std::map<Path, std::string> owners;
  for (std::size_t index = 0; index < listing.cases.size(); ++index) {
    Case& scan = listing.cases[index];
    const Path& mask = pairing.partners[index];
    if (mask.empty()) {
      continue;
    }
    scan.images[kMaskRole] = {mask};
    if (const auto [owner, is_new] = owners.emplace(mask, scan.name); !is_new) {
      scan.fault = {
          FindingKind::bad_label,
          Severity::error,
          fmt::format("{}: it fits both {} and {}; give each image a name and a mask of its own",
                      mask.string(), owner->second, scan.name),
          {mask.string()}};
    }
  }
  append(listing.findings, pairing.findings);
  note_left_out(listing.findings, pairing.left_over, "masks belong to no image");
}

bool has_mask(const Case& scan) { return scan.images.contains(kMaskRole); }

Listing paired_scans(const Sides& sides, const std::vector<Path>& dicom_masks,
                     bool joins_channels) {
  Listing listing{.cases = scans_of_files(sides.images, sides.image_root)};
  if (Cases joined = joins_channels ? with_channel_files_joined(listing.cases) : Cases();
      !joined.empty()) {
    listing.cases = std::move(joined);
    add_masks_by_name(listing, sides, true);
    return listing;
  }
  // Slices that each have a mask of their own stay images.
  if (dicom_masks.empty()) {
    add_masks_by_name(listing, sides, false);
  }
  if (std::ranges::none_of(listing.cases, has_mask)) {
    listing.cases = with_series_joined(std::move(listing.cases), listing.findings);
    dicom_masks.empty() ? add_masks_by_name(listing, sides, true)
                        : pair_dicom_masks(listing.cases, dicom_masks);
  }
  return listing;
}

std::vector<Path> dicom_masks_in(const Sides& sides, const Options& options) {
  std::vector<Path> masks;
  if (std::ranges::all_of(sides.images, has_plain_image_suffix) && !sides.masks.empty()) {
    return masks;
  }
  const std::set<Path> pictures(sides.images.begin(), sides.images.end());
  std::ranges::copy_if(list_files(sides.mask_root, Depth::recursive), std::back_inserter(masks),
                       [&](const Path& file) {
                         return !pictures.contains(file) && has_mask_suffix(file, options) &&
                                is_dicom_mask(file);
                       });
  return masks;
}

Listing masks_alone(const std::vector<Path>& files, const Path& folder) {
  Listing listing{.cases = scans_of_files(files, folder)};
  for (Case& scan : listing.cases) {
    scan.images[kMaskRole] = {scan.file()};
  }
  return listing;
}

void report_unpaired(Listing& listing, const Sides& sides, bool are_series) {
  if (std::ranges::none_of(listing.cases, has_mask)) {
    throw InputError(
        "{}: found {} images, and no mask for any of them in {}. Expected images/ beside masks/ or "
        "labels/, --masks DIR, "
        "a.png beside a_mask.png, a dataset.json with imagesTr/ and labelsTr/, a table of `image` "
        "and `mask`, or "
        "DICOM series with their SEG or RTSTRUCT",
        sides.image_root.string(), listing.cases.size(), sides.mask_root.string());
  }
  std::vector<Path> unlabelled;
  for (Case& scan : listing.cases) {
    if (!has_mask(scan) && !scan.fault) {
      unlabelled.emplace_back(scan.name);
      scan.fault = {FindingKind::missing,
                    Severity::error,
                    fmt::format("{}: it has no mask in {}; an image without objects needs an empty "
                                "one, and --skip-unreadable leaves it out",
                                scan.place(), sides.mask_root.string()),
                    {scan.place()}};
    }
  }
  // A study has many series, and only some are outlined.
  if (are_series) {
    note_left_out(listing.findings, unlabelled, "series have no SEG or RTSTRUCT");
    std::erase_if(listing.cases, std::not_fn(has_mask));
  }
}

/// `images` and `masks` are empty where the folder has no such part.
Listing list_pairs_in(const Path& folder, const Path& images, const Path& masks,
                      const Options& options, bool takes_masks_alone) {
  // Beside a folder of images, other files are not its masks unless they are DICOM's.
  Sides sides = find_sides(folder, masks.empty() ? Path() : images, masks);
  const std::vector<Path> dicom_masks = dicom_masks_in(sides, options);
  const std::vector<Path> all_masks = sides.masks;
  Findings findings;
  if (dicom_masks.empty()) {
    choose_masks(sides, options, findings);
  }
  if (takes_masks_alone && dicom_masks.empty() && (sides.images.empty() || sides.masks.empty())) {
    return masks_alone(sides.masks.empty() ? all_masks : sides.masks, sides.mask_root);
  }
  const bool joins_channels = std::filesystem::exists(folder / "dataset.json") ||
                              images.filename().string().starts_with("imagesT");
  Listing listing = paired_scans(sides, dicom_masks, joins_channels);
  append(listing.findings, findings);
  report_unpaired(listing, sides, !dicom_masks.empty());
  const Case& first = *std::ranges::find_if(listing.cases, has_mask);
  log_info(fmt::format("{} images pair with masks, as {} with {}",
                       std::ranges::count_if(listing.cases, has_mask),
                       (sides.image_root / first.name).string(), first.file(kMaskRole).string()));
  for (Case& scan : listing.cases) {
    const Path name = scan.name;
    // As in images/train/a.png.
    scan.subset = name.has_parent_path() ? parse_subset(name.begin()->string()) : std::nullopt;
    scan.name =
        (sides.image_root.lexically_relative(folder) / name).lexically_normal().generic_string();
  }
  return listing;
}

}  // namespace

Listing list_folder_layout(const Path& data, const Options& options, bool takes_masks_alone) {
  const Path training = child_folder(data, {"imagesTr"});
  if (!training.empty()) {
    const Path labels = options.masks.empty() ? child_folder(data, {"labelsTr"}) : options.masks;
    Listing listing = list_pairs_in(data, training, labels, options, false);
    const Path test = child_folder(data, {"imagesTs"});
    if (const Path truth = child_folder(data, {"labelsTs"}); !test.empty() && !truth.empty()) {
      Listing held_out = list_pairs_in(data, test, truth, options, false);
      append(listing.findings, held_out.findings);
      for (Case& scan : held_out.cases) {
        scan.subset = Subset::test;
        listing.cases.push_back(std::move(scan));
      }
    }
    return listing;
  }
  return list_subsets(data, [&](const Path& folder) {
    Path masks = options.masks.empty() ? child_folder(folder, kMaskWords) : options.masks;
    if (!options.masks.empty() && folder != data &&
        std::filesystem::is_directory(masks / folder.filename())) {
      masks /= folder.filename();
    }
    return list_pairs_in(folder, child_folder(folder, kImageFolders), masks, options,
                         takes_masks_alone);
  });
}

}  // namespace fovea::segment
