#include "fovea/data/study/listing/pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "fovea/base/text.h"
#include "fovea/io/image/image_names.h"
#include "fovea/io/table/table.h"
#include "fovea/io/table/unicode.h"

namespace fovea {
namespace {

/// The file's suffix may be any, as a label file's is.
std::vector<std::string> stems_of_file(const Path& file) {
  const std::string whole = without_image_suffix(file);
  const std::string cut = (file.parent_path() / file.stem()).generic_string();
  std::vector<std::string> stems = {whole, cut};
  // The labels of "a.ome.tif" may be in "a.ome.txt".
  if (lowercase(cut).ends_with(".ome")) {
    stems.push_back(without_image_suffix(cut));
  }
  return stems;
}

}  // namespace

Pairing pair_files(const std::vector<std::string>& names, const Path& folder,
                   const std::vector<Path>& files, const std::vector<std::string>& endings) {
  using ByStem = std::unordered_map<std::string, std::vector<std::size_t>>;
  ByStem exact;
  ByStem folded;
  for (std::size_t index = 0; index < files.size(); ++index) {
    for (const std::string& stem : stems_of_file(files[index].lexically_relative(folder))) {
      exact[stem].push_back(index);
      folded[folded_text(stem)].push_back(index);
    }
  }
  std::set<std::string> stems;
  for (const std::string& name : names) {
    stems.insert(stems_of_file(name).front());
  }

  Pairing pairing;
  std::vector<bool> taken(files.size());
  for (const std::string& name : names) {
    const std::string stem = stems_of_file(name).front();
    const auto fitting_in = [&](const ByStem& by_stem, const auto& key) {
      std::set<std::size_t> fitting;
      const auto add = [&](const std::string& wanted) {
        if (const auto found = by_stem.find(key(wanted)); found != by_stem.end()) {
          fitting.insert(found->second.begin(), found->second.end());
        }
      };
      add(stem);
      for (const std::string& ending : endings) {
        // "box2" belongs to the image of that name, if there is one, and not to "bo".
        if (!stems.contains(stem + ending)) {
          add(stem + ending);
        }
      }
      return fitting;
    };
    std::set<std::size_t> fitting = fitting_in(exact, std::identity());
    fitting = fitting.empty() ? fitting_in(folded, folded_text) : fitting;
    std::vector<std::string> rivals;
    for (const std::size_t index : fitting) {
      taken[index] = true;
      rivals.push_back(files[index].string());
    }
    pairing.partners.emplace_back(rivals.empty() ? "" : rivals.front());
    if (rivals.size() > 1) {
      pairing.findings.push_back(
          {FindingKind::bad_label, Severity::error,
           fmt::format("{}: each could belong to {}; keep one", join(rivals, " and "), name),
           rivals});
    }
  }
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (!taken[index]) {
      pairing.left_over.push_back(files[index]);
    }
  }
  return pairing;
}

std::string image_key(const std::string& name) {
  const std::string file = name.substr(name.find_last_of("/\\") + 1);
  std::string key = label_text(without_image_suffix(fold_case(compose_accents(file))));
  if (!key.empty() && key.find_first_not_of("0123456789") == std::string::npos) {
    key.erase(0, std::min(key.find_first_not_of('0'), key.size() - 1));
  }
  return key;
}

}  // namespace fovea
