#include "fovea/tasks/superres/data/layout.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/data/study/reader.h"
#include "fovea/io/folder.h"
#include "fovea/io/image/image.h"

namespace fovea::superres {
namespace {

/// A folder of HR images, and the one that holds their LR images.
struct PairFolders {
  Path high;
  /// Empty where there is none.
  Path low;
  /// Of a published set: a scale without its `X<scale>` folder is then made by bicubic.
  bool low_is_bicubic = false;
};

std::vector<PairFolders> div2k_folders(const Path& folder) {
  const Path inner = child_folder(folder, {"DIV2K"});
  const Path& root = inner.empty() ? folder : inner;
  std::vector<PairFolders> found;
  for (const std::string part : {"DIV2K_train_", "DIV2K_valid_"}) {
    if (const Path high = child_folder(root, {part + "HR"}); !high.empty()) {
      found.push_back({high, child_folder(root, {part + "LR_bicubic"}), true});
    }
  }
  return found;
}

PairFolders plain_folders(const Path& folder) {
  const Path high = child_folder(folder, {"HR"});
  if (high.empty()) {
    return {.high = folder};
  }
  const Path bicubic = child_folder(folder, {"LR_bicubic"});
  return {high, bicubic.empty() ? child_folder(folder, {"LR"}) : bicubic, !bicubic.empty()};
}

/// The folder with one scale's LR images; empty if they are to be made.
Path low_folder_for(const PairFolders& folders, int scale) {
  if (folders.low.empty()) {
    return {};
  }
  Path own = child_folder(folders.low, {fmt::format("X{}", scale)});
  if (!own.empty()) {
    return own;
  }
  if (!folders.low_is_bicubic || !list_images(folders.low, Depth::direct).empty()) {
    return folders.low;
  }
  return {};
}

Cases list_high_images(const PairFolders& folders) {
  Cases cases = image_cases(folders.high);
  if (!folders.low.empty() && path_below(folders.high, folders.low).empty()) {
    std::erase_if(cases,
                  [&](const Case& one) { return !path_below(one.file(), folders.low).empty(); });
  }
  for (Case& listed : cases) {
    if (listed.name.find("LR_bicubic/") != std::string::npos ||
        ("/" + listed.name).find("/LR/") != std::string::npos) {
      throw InputError("{}: an LR image among the HR images of {}; name the folder of one data set",
                       listed.place(), folders.high.string());
    }
    listed.detail = PairOrigin();
  }
  if (cases.empty()) {
    throw InputError("{}: the folder holds no images", folders.high.string());
  }
  return cases;
}

void pair_with_low_images(Listing& listing, const Path& folder, int scale, bool are_bicubic) {
  const std::vector<std::string> names = names_of(listing.cases);
  const Pairing pairing = pair_files(names, folder, list_images(folder), scale_marks(scale, "LR"));
  append(listing.findings, pairing.findings);
  for (std::size_t index = 0; index < names.size(); ++index) {
    Case& listed = listing.cases[index];
    listed.as<PairOrigin>().is_measured = !are_bicubic;
    if (!pairing.partners[index].empty()) {
      listed.images[low_role(scale)].path = pairing.partners[index];
      continue;
    }
    const std::string stem = without_image_suffix(listed.name);
    listed.fault = {FindingKind::missing,
                    Severity::error,
                    fmt::format("{}: it has no LR image; expected {} or {}x{} in {}",
                                listed.place(), stem, stem, scale, folder.string()),
                    {listed.file().string()}};
  }
  for (const Path& file : pairing.left_over) {
    // People keep a part of a published set's HR images beside all of its LR images.
    listing.findings.push_back({FindingKind::missing,
                                are_bicubic ? Severity::warning : Severity::error,
                                fmt::format("{}: no HR image has this name", file.string()),
                                {file.string()}});
  }
}

Listing list_folder_pairs(const PairFolders& folders, const std::vector<int>& scales) {
  Listing listing{.cases = list_high_images(folders)};
  for (const int scale : scales) {
    if (const Path low = low_folder_for(folders, scale); !low.empty()) {
      pair_with_low_images(listing, low, scale, folders.low_is_bicubic);
    }
  }
  return listing;
}

PairFolders with_low_res(PairFolders folders, const Path& low_res) {
  if (!low_res.empty()) {
    folders.low = low_res;
    folders.low_is_bicubic = false;
  }
  return folders;
}

}  // namespace

std::string low_role(int scale) { return fmt::format("LR x{}", scale); }

Listing list_pairs(const Path& folder, const Path& low_res, const std::vector<int>& scales) {
  if (!is_div2k_folder(folder)) {
    return list_subsets(folder, [&](const Path& part) {
      const Path low = low_res.empty() || part == folder ? low_res : low_res / part.filename();
      return list_folder_pairs(with_low_res(plain_folders(part), low), scales);
    });
  }
  Listing listing;
  for (const PairFolders& folders : div2k_folders(folder)) {
    const Listing part = list_folder_pairs(with_low_res(folders, low_res), scales);
    listing.cases.insert(listing.cases.end(), part.cases.begin(), part.cases.end());
    append(listing.findings, part.findings);
  }
  return listing;
}

bool is_div2k_folder(const Path& folder) { return !div2k_folders(folder).empty(); }

bool is_benchmark_folder(const Path& folder) {
  Path set = absolute_path(folder);
  if (lowercase(set.filename().string()) == "hr") {
    set = set.parent_path();
  }
  const std::set<std::string> names = {"set5", "set14", "b100", "bsd100", "urban100"};
  return !is_div2k_folder(folder) &&
         (names.contains(lowercase(set.filename().string())) ||
          lowercase(set.parent_path().filename().string()) == "benchmark" ||
          std::filesystem::is_directory(set / "LR_bicubic"));
}

std::optional<int> scale_of_pairs(const Path& folder, const Path& low_res) {
  for (const int scale : {2, 3, 4, 8, 1}) {
    const Cases cases = list_pairs(folder, low_res, {scale}).cases;
    const auto first = std::ranges::find_if(
        cases, [&](const Case& listed) { return listed.images.contains(low_role(scale)); });
    if (first == cases.end()) {
      continue;
    }
    try {
      if (read_image_shape(first->file()).width / scale ==
          read_image_shape(first->file(low_role(scale))).width) {
        return scale;
      }
    } catch (const InputError&) {
      // The audit names it, together with every other bad file.
      return std::nullopt;
    }
  }
  return std::nullopt;
}

std::vector<std::string> scale_marks(int scale, const std::string& tag) {
  const std::string mark = fmt::format("x{}", scale);
  const std::string tagged = fmt::format("{}_{}", mark, tag);
  return {mark, "_" + mark, tagged, "_" + tagged};
}

bool NumberRange::holds(const Case& listed) const {
  const std::string stem = without_image_suffix(listed.file().filename());
  const std::optional<std::int64_t> number = parse_integer(closing_digits(stem));
  return number && *number >= first && *number <= last;
}

bool NumberRange::holds_any(const Cases& cases) const {
  return std::ranges::any_of(cases, [&](const Case& listed) { return holds(listed); });
}

std::optional<NumberRange> parse_number_range(const std::string& text, const std::string& option,
                                              const Cases& cases) {
  if (text.empty()) {
    return std::nullopt;
  }
  const std::vector<std::string> ends = split(text, '-');
  const std::optional<std::int64_t> first = parse_integer(trim(ends.front()));
  const std::optional<std::int64_t> last = parse_integer(trim(ends.back()));
  if (ends.size() > 2 || !first || !last || *first > *last) {
    throw InputError("{}: '{}' is not a range of image numbers, such as 801-810", option, text);
  }
  const NumberRange range{*first, *last};
  if (!range.holds_any(cases)) {
    throw InputError("{}: no image's name ends in a number from {} to {}", option, *first, *last);
  }
  return range;
}

}  // namespace fovea::superres
