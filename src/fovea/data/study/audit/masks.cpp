#include "fovea/data/study/audit/masks.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"

namespace fovea {
namespace {

std::string path_without_suffix(const Case& listed) {
  const Path& file = listed.file();
  return lowercase("/" + (file.parent_path() / without_image_suffix(file.filename())).string());
}

/// Where the image would be, if this were its mask.
std::vector<std::string> masked_paths(const std::string& path) {
  std::vector<std::string> paths = {path};
  const std::size_t name = path.rfind('/');
  for (const char* mark : {"_mask", "-mask", ".mask", " mask", "_segmentation", "_seg"}) {
    if (const std::size_t at = path.rfind(mark); at != std::string::npos && at > name) {
      paths.push_back(path.substr(0, at));
    }
  }
  for (const std::string& beside : std::vector(paths)) {
    for (const std::string_view masks : {"/masks/", "/mask/"}) {
      if (const std::size_t at = beside.rfind(masks); at != std::string::npos) {
        for (const char* images : {"/images/", "/image/", "/imgs/", "/img/"}) {
          paths.push_back(std::string(beside).replace(at, masks.size(), images));
        }
      }
    }
  }
  paths.erase(paths.begin());
  return paths;
}

}  // namespace

void drop_masks(Study& study, bool keeps_placed) {
  std::unordered_map<std::string, std::pair<std::int64_t, std::int64_t>> sizes;
  for (const Case& listed : study.cases) {
    sizes[path_without_suffix(listed)] = {listed.facts().height, listed.facts().width};
  }
  std::vector<std::string> masks;
  std::erase_if(study.cases, [&](const Case& listed) {
    const ImageFacts& facts = listed.facts();
    const bool is_mask =
        facts.has_few_values && !(keeps_placed && listed.subset) &&
        std::ranges::any_of(
            masked_paths(path_without_suffix(listed)), [&](const std::string& path) {
              const auto image = sizes.find(path);
              return image != sizes.end() && image->second == std::pair(facts.height, facts.width);
            });
    if (is_mask) {
      masks.push_back(listed.name);
    }
    return is_mask;
  });
  if (!masks.empty()) {
    study.left_out["masks"] = std::ssize(masks);
    study.findings.push_back(
        {FindingKind::mask, Severity::warning,
         fmt::format("{} files are masks of other images, and are left out: {}", masks.size(),
                     join_first(masks, 3)),
         masks});
  }
}

}  // namespace fovea
