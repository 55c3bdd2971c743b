#include "fovea/data/study/listing/pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <unordered_map>

#include "fovea/base/text/text.h"
#include "fovea/io/image/image_names.h"
#include "fovea/io/table/table.h"
#include "fovea/io/unicode/unicode.h"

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

/// Whether a name may be cut before this place: not within a word or a number.
bool is_between_words(const std::string& name, std::size_t at) {
  const auto kind = [&](std::size_t place) {
    const auto letter = static_cast<unsigned char>(name[place]);
    return std::isdigit(letter) != 0 ? 1 : std::isalpha(letter) != 0 || letter > 127 ? 2 : 0;
  };
  return at == 0 || at == name.size() || kind(at) == 0 || kind(at) != kind(at - 1);
}

void cut_shared_start(std::vector<std::string>& stems) {
  std::size_t shared = stems.front().size();
  for (const std::string& stem : stems) {
    shared = std::min<std::size_t>(shared,
                                   std::ranges::mismatch(stem, stems.front()).in1 - stem.begin());
  }
  while (!std::ranges::all_of(stems,
                              [&](const auto& stem) { return is_between_words(stem, shared); })) {
    --shared;
  }
  for (std::string& stem : stems) {
    stem.erase(0, shared);
  }
}

std::vector<std::string> cores_of(std::vector<std::string> stems, bool cuts_start, bool cuts_end) {
  for (const bool cuts : {cuts_end, cuts_start}) {
    std::ranges::for_each(stems, std::ranges::reverse);
    if (cuts) {
      cut_shared_start(stems);
    }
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

Pairing pair_files_by_core(const std::vector<std::string>& names, const Path& folder,
                           const std::vector<Path>& files) {
  Pairing best = pair_files(names, folder, files);
  const auto unpaired = [](const Pairing& pairing) {
    return std::ranges::count(pairing.partners, Path());
  };
  std::vector<std::string> name_stems(names.size());
  std::ranges::transform(names, name_stems.begin(),
                         [](const Path& name) { return without_image_suffix(name); });
  std::vector<std::string> file_stems(files.size());
  std::ranges::transform(files, file_stems.begin(), [&](const Path& file) {
    return without_image_suffix(file.lexically_relative(folder));
  });
  for (const auto& [cuts_start, cuts_end] : {std::pair(false, true), {true, false}, {true, true}}) {
    if (unpaired(best) == 0 || files.empty()) {
      break;
    }
    const std::vector<std::string> file_cores = cores_of(file_stems, cuts_start, cuts_end);
    std::multimap<std::string, std::size_t> by_core;
    for (std::size_t index = 0; index < files.size(); ++index) {
      by_core.emplace(folded_text(file_cores[index]), index);
    }
    Pairing pairing;
    std::set<Path> left(files.begin(), files.end());
    for (const std::string& core : cores_of(name_stems, cuts_start, cuts_end)) {
      const std::string key = folded_text(core);
      pairing.partners.push_back(by_core.count(key) == 1 ? files[by_core.find(key)->second]
                                                         : Path());
      left.erase(pairing.partners.back());
    }
    pairing.left_over = {left.begin(), left.end()};
    if (unpaired(pairing) < unpaired(best)) {
      best = std::move(pairing);
    }
  }
  return best;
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
