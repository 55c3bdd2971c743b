#include "fovea/tasks/superres/data/layout.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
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

/// The subfolder of that name in any letter case, or an empty path.
Path subfolder_named(const Path& folder, const std::string& name) {
  for (const Path& child : list_folders(folder)) {
    if (lowercase(child.filename().string()) == lowercase(name)) {
      return child;
    }
  }
  return {};
}

bool lies_below(const Path& file, const Path& folder) {
  return !file.empty() && !folder.empty() &&
         absolute_path(file).string().starts_with(absolute_path(folder).string() + "/");
}

std::vector<PairFolders> div2k_folders(const Path& folder) {
  const Path inner = subfolder_named(folder, "DIV2K");
  const Path& root = inner.empty() ? folder : inner;
  std::vector<PairFolders> found;
  for (const std::string part : {"DIV2K_train_", "DIV2K_valid_"}) {
    if (const Path high = subfolder_named(root, part + "HR"); !high.empty()) {
      found.push_back({high, subfolder_named(root, part + "LR_bicubic"), true});
    }
  }
  return found;
}

PairFolders plain_folders(const Path& folder) {
  const Path high = subfolder_named(folder, "HR");
  if (high.empty()) {
    return {.high = folder};
  }
  const Path bicubic = subfolder_named(folder, "LR_bicubic");
  return {high, bicubic.empty() ? subfolder_named(folder, "LR") : bicubic, !bicubic.empty()};
}

bool is_benchmark_folder(const Path& folder) {
  Path set = absolute_path(folder);
  if (lowercase(set.filename().string()) == "hr") {
    set = set.parent_path();
  }
  const std::set<std::string> names = {"set5", "set14", "b100", "bsd100", "urban100"};
  return names.contains(lowercase(set.filename().string())) ||
         lowercase(set.parent_path().filename().string()) == "benchmark" ||
         std::filesystem::is_directory(set / "LR_bicubic");
}

/// The folder with one scale's LR images; empty if they are to be made.
Path low_folder_for(const PairFolders& folders, int scale) {
  if (folders.low.empty()) {
    return {};
  }
  Path own = subfolder_named(folders.low, fmt::format("X{}", scale));
  if (!own.empty()) {
    return own;
  }
  if (!folders.low_is_bicubic || !list_images(folders.low, Depth::direct).empty()) {
    return folders.low;
  }
  return {};
}

std::vector<PairFiles> list_high_images(const PairFolders& folders) {
  std::vector<PairFiles> files;
  const bool holds_low_images = lies_below(folders.low, folders.high);
  for (const Path& file : list_images(folders.high)) {
    if (holds_low_images && lies_below(file, folders.low)) {
      continue;
    }
    const std::string name = file.lexically_relative(folders.high).generic_string();
    if (name.find("LR_bicubic/") != std::string::npos ||
        ("/" + name).find("/LR/") != std::string::npos) {
      throw InputError("{}: an LR image among the HR images of {}; name the folder of one data set",
                       file.string(), folders.high.string());
    }
    files.push_back({.name = name, .high = file});
  }
  if (files.empty()) {
    throw InputError("{}: the folder holds no images", folders.high.string());
  }
  return files;
}

void pair_with_low_images(std::vector<PairFiles>& files, const Path& folder, int scale,
                          bool may_have_more, std::vector<Finding>& findings) {
  std::vector<std::string> names(files.size());
  std::ranges::transform(files, names.begin(), &PairFiles::name);
  const Partners partners = find_partners(names, folder, scale, "LR");
  findings.insert(findings.end(), partners.findings.begin(), partners.findings.end());
  std::vector<PairFiles> paired;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (partners.files[index].empty()) {
      const std::string high = files[index].high.string();
      const std::string stem = without_image_suffix(names[index]);
      findings.push_back({FindingKind::missing,
                          Severity::error,
                          fmt::format("{}: it has no LR image; expected {} or {}x{} in {}", high,
                                      stem, stem, scale, folder.string()),
                          {high}});
    } else {
      paired.push_back(files[index]);
      paired.back().low[scale] = partners.files[index];
    }
  }
  files = paired;
  for (const Path& file : partners.left_over) {
    findings.push_back({FindingKind::missing,
                        may_have_more ? Severity::warning : Severity::error,
                        fmt::format("{}: no HR image has this name", file.string()),
                        {file.string()}});
  }
}

void add_pairs(Listing& listing, const PairFolders& folders, const std::vector<int>& scales,
               const std::string& name_prefix, std::optional<Subset> subset) {
  std::vector<PairFiles> files = list_high_images(folders);
  const std::size_t listed = files.size();
  for (const int scale : scales) {
    if (const Path low = low_folder_for(folders, scale); !low.empty()) {
      // A file that an earlier scale left without a partner is not a stranger at this one.
      const bool may_have_more = folders.low_is_bicubic || files.size() < listed;
      pair_with_low_images(files, low, scale, may_have_more, listing.findings);
    }
  }
  for (PairFiles& pair : files) {
    pair.name = name_prefix + pair.name;
    pair.subset = subset;
    listing.files.push_back(pair);
  }
}

PairFolders with_low_res(PairFolders folders, const Path& low_res) {
  if (!low_res.empty()) {
    folders.low = low_res;
    folders.low_is_bicubic = false;
  }
  return folders;
}

}  // namespace

Listing list_pairs(const Path& folder, const Path& low_res, const std::vector<int>& scales) {
  Listing listing;
  const std::vector<PairFolders> div2k = div2k_folders(folder);
  listing.is_div2k = !div2k.empty();
  listing.is_benchmark = !listing.is_div2k && is_benchmark_folder(folder);
  if (listing.is_div2k) {
    for (const PairFolders& folders : div2k) {
      add_pairs(listing, with_low_res(folders, low_res), scales, "", std::nullopt);
    }
  } else if (const std::optional<SplitFolders> parts = find_split_folders(folder)) {
    const std::map<Subset, std::optional<Path>> by_subset = {
        {Subset::train, parts->train}, {Subset::val, parts->val}, {Subset::test, parts->test}};
    for (const auto& [subset, part] : by_subset) {
      if (part) {
        const Path name = part->filename();
        const Path low = low_res.empty() ? low_res : low_res / name;
        add_pairs(listing, with_low_res(plain_folders(*part), low), scales, name.string() + "/",
                  subset);
      }
    }
  } else {
    add_pairs(listing, with_low_res(plain_folders(folder), low_res), scales, "", std::nullopt);
  }
  return listing;
}

std::optional<int> scale_of_pairs(const Path& folder, const Path& low_res) {
  for (const int scale : {2, 3, 4, 8, 1}) {
    const Listing listing = list_pairs(folder, low_res, {scale});
    if (listing.files.empty() || listing.files.front().low.empty()) {
      continue;
    }
    try {
      const PairFiles& first = listing.files.front();
      if (read_image_shape(first.high).width / scale ==
          read_image_shape(first.low.at(scale)).width) {
        return scale;
      }
    } catch (const InputError&) {
      // The audit names it, together with every other bad file.
      return std::nullopt;
    }
  }
  return std::nullopt;
}

Partners find_partners(const std::vector<std::string>& names, const Path& folder, int scale,
                       const std::string& tag) {
  std::multimap<std::string, Path> by_stem;
  for (const Path& file : list_images(folder)) {
    by_stem.emplace(without_image_suffix(file.lexically_relative(folder)), file);
  }
  Partners partners{.files = std::vector<Path>(names.size())};
  const std::string mark = fmt::format("x{}", scale);
  const std::string tagged = fmt::format("{}_{}", mark, tag);
  for (const std::string& ending : {std::string(), mark, "_" + mark, tagged, "_" + tagged}) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      const auto [first, end] = by_stem.equal_range(without_image_suffix(names[index]) + ending);
      if (first == end) {
        continue;
      }
      Path& partner = partners.files[index];
      for (auto candidate = first; candidate != end; ++candidate) {
        if (partner.empty()) {
          partner = candidate->second;
          continue;
        }
        partners.findings.push_back(
            {FindingKind::bad_label,
             Severity::error,
             fmt::format("{} and {} both fit {}; keep one", partner.string(),
                         candidate->second.string(), names[index]),
             {partner.string(), candidate->second.string()}});
      }
      by_stem.erase(first, end);
    }
  }
  partners.left_over.reserve(by_stem.size());
  for (const auto& [stem, file] : by_stem) {
    partners.left_over.push_back(file);
  }
  return partners;
}

bool NumberRange::holds(const PairFiles& files) const {
  const std::string stem = without_image_suffix(files.high.filename());
  const std::optional<std::int64_t> number =
      parse_integer(stem.substr(stem.find_last_not_of("0123456789") + 1));
  return number && *number >= first && *number <= last;
}

std::optional<NumberRange> parse_number_range(const std::string& text, const std::string& option) {
  if (text.empty()) {
    return std::nullopt;
  }
  const std::vector<std::string> ends = split(text, '-');
  const std::optional<std::int64_t> first = parse_integer(trim(ends.front()));
  const std::optional<std::int64_t> last = parse_integer(trim(ends.back()));
  if (ends.size() > 2 || !first || !last || *first > *last) {
    throw InputError("{}: '{}' is not a range of image numbers, such as 801-810", option, text);
  }
  return NumberRange{*first, *last};
}

void require_files_in(const NumberRange& range, const Listing& listing, const std::string& option) {
  if (std::ranges::none_of(listing.files,
                           [&](const PairFiles& pair) { return range.holds(pair); })) {
    throw InputError("{}: no image's name ends in a number from {} to {}", option, range.first,
                     range.last);
  }
}

}  // namespace fovea::superres
