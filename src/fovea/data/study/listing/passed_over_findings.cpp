#include "fovea/data/study/listing/passed_over_findings.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"
#include "fovea/io/passed_over.h"

namespace fovea {
namespace {

/// The first few of `paths` follow `what`.
Finding passed_over_finding(const std::string& what, const std::set<Path>& paths) {
  const std::vector<std::string> names(paths.begin(), paths.end());
  return {FindingKind::left_out, Severity::warning,
          fmt::format("{}: {}", what, join_first(names, 3)), names};
}

/// "6 .jp2, 1 .heif", the commonest first.
std::string counts_by_suffix(const std::set<Path>& files) {
  std::map<std::string, std::int64_t> counts;
  for (const Path& file : files) {
    std::string suffix = lowercase(file.extension().native());
    if (suffix == ".gz") {
      suffix.insert(0, lowercase(file.stem().extension().native()));
    }
    ++counts[suffix.empty() ? "without a suffix" : suffix];
  }
  std::vector<std::pair<std::string, std::int64_t>> ordered(counts.begin(), counts.end());
  std::ranges::stable_sort(ordered, std::greater(), [](const auto& one) { return one.second; });
  std::vector<std::string> parts;
  for (const auto& [suffix, count] : ordered) {
    parts.push_back(fmt::format("{} {}", count, suffix));
  }
  return join_first(parts, 12);
}

Findings findings_of_passed_over(const PassedOver& passed, bool skips) {
  Findings findings;
  const auto add_fault = [&](FindingKind kind, const Path& path, const std::string& cause) {
    findings.push_back(
        {kind,
         skips ? Severity::warning : Severity::error,
         fmt::format("{}: {}{}", path.string(), cause,
                     skips ? " (skipped)" : "; --skip-unreadable goes on without it"),
         {path.string()}});
  };
  for (const Path& link : passed.broken_links) {
    std::error_code failure;
    const Path target = std::filesystem::read_symlink(link, failure);
    const std::string what = failure ? "it" : "its link to " + target.string();
    std::ignore = std::filesystem::status(link, failure);
    add_fault(FindingKind::missing, link,
              fmt::format("cannot follow {}: {}", what, failure.message()));
    findings.back().likely_cause = "a disk is not mounted, or the links' targets were moved";
  }
  for (const auto& [folder, cause] : passed.unreadable) {
    add_fault(FindingKind::unreadable, folder, "cannot read the folder: " + cause);
    findings.back().likely_cause = "the folders belong to another user";
  }
  if (const std::size_t count = passed.files.size(); count > 0) {
    findings.push_back(passed_over_finding(
        fmt::format("{} of no format that is read here, and passed over ({})",
                    count == 1 ? "1 file is" : fmt::format("{} files are", count),
                    counts_by_suffix(passed.files)),
        passed.files));
  }
  for (const auto& [kind, files] : passed.other_kinds) {
    findings.push_back(
        passed_over_finding(fmt::format("{} are passed over ({})", kind, files.size()), files));
  }
  if (!passed.repeats.empty()) {
    findings.push_back(passed_over_finding(
        fmt::format("links that lead up, or to a folder that is read under another name, are not "
                    "followed ({})",
                    passed.repeats.size()),
        passed.repeats));
  }
  return findings;
}

/// Those of `folders` that hold images, and no file of a case.
Findings unread_folder_findings(std::set<Path> folders, const Cases& cases) {
  constexpr std::size_t kEnoughFiles = 1000;
  std::erase_if(folders, [](const Path& folder) {
    return std::ranges::none_of(walk_folder(folder, Depth::recursive, kEnoughFiles).files,
                                has_image_suffix);
  });
  Path last;
  for (auto listed = cases.begin(); listed != cases.end() && !folders.empty(); ++listed) {
    for (const auto& [role, source] : listed->images) {
      if (const Path place = source.path.parent_path(); std::exchange(last, place) != place) {
        std::erase_if(folders,
                      [&](const Path& one) { return !path_below(place / ".", one).empty(); });
      }
    }
  }
  if (folders.empty()) {
    return {};
  }
  return {passed_over_finding("folders of images that are not train, val or test are passed over",
                              folders)};
}

}  // namespace

Listing list_and_count_the_rest(const std::function<Listing()>& list, bool skips) {
  // Not const: the listings write to it.
  PassedOver passed;
  try {
    Listing listing = list();
    append(listing.findings, findings_of_passed_over(passed, skips));
    append(listing.findings, unread_folder_findings(passed.beside_subsets, listing.cases));
    return listing;
  } catch (const InputError& failure) {
    std::vector<std::string> lines = summarize_findings(findings_of_passed_over(passed, skips));
    lines.insert(lines.begin(), failure.what());
    throw InputError(join(lines, "\n  "));
  }
}

}  // namespace fovea
