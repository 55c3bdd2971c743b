#include "fovea/workflow/eval/prediction_pairing.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

using PredictionEntries = std::vector<PredictionFiles::Entry>;
using PairedEntries = std::vector<std::optional<std::size_t>>;

std::string name_in_tables(const std::string& written) {
  return trim_blanks(escaped_text(without_validation_mark(written)));
}

/// "b/a.png" and "a.png" for "b/a.png".
std::vector<std::string> path_endings(const std::string& written) {
  std::vector<std::string> endings = {name_in_tables(written)};
  for (std::size_t slash = 0; (slash = endings.back().find('/')) != std::string::npos;) {
    endings.push_back(endings.back().substr(slash + 1));
  }
  return endings;
}

/// Whether one is the end of the other, byte for byte.
bool are_spelt_alike(const std::string& one, const std::string& other) {
  return std::ranges::count(path_endings(one), name_in_tables(other)) > 0 ||
         std::ranges::count(path_endings(other), name_in_tables(one)) > 0;
}

/// A file's key, then its folders from the innermost outwards, each ended by a slash.
std::string reversed_path(const std::string& written) {
  std::string name = name_in_tables(written);
  std::string path = image_key(name) + "/";
  std::ranges::replace(name, '\\', '/');
  const std::vector<std::string> parts = split(fold_case(compose_accents(name)), '/');
  for (std::size_t index = parts.size() - 1; index-- > 0;) {
    path += parts[index] + "/";
  }
  return path;
}

std::size_t shared_parts(const std::string& one, const std::string& other) {
  return std::count(one.begin(), std::ranges::mismatch(one, other).in1, '/');
}

/// train/cat/1.png must not stand in for test/cat/1.png.
bool lie_in_other_subsets(const std::string& one, const std::string& other) {
  const std::size_t shared = shared_parts(one, other);
  const auto subset_of = [&](const std::string& path) {
    return parse_subset(split(path, '/').at(shared));
  };
  return subset_of(one) && subset_of(other) && subset_of(one) != subset_of(other);
}

class EntryIndex {
 public:
  explicit EntryIndex(const PredictionEntries& entries) : entries_(entries) {
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      paths_.emplace(reversed_path(entries[entry].name), entry);
    }
  }

  std::optional<std::size_t> find(const Case& one, const Path& source) const {
    const std::string path = reversed_path(one.name);
    std::pair<std::size_t, std::size_t> rivals;
    for (std::size_t end = path.find('/'); end != std::string::npos;
         end = path.find('/', end + 1)) {
      const std::string start = path.substr(0, end + 1);
      const auto match = paths_.lower_bound(start);
      if (match == paths_.end() || !match->first.starts_with(start)) {
        return end == path.find('/') ? std::nullopt : find_as_spelt(one.name);
      }
      const auto next = std::next(match);
      const bool is_whole = match->first == path && (next == paths_.end() || next->first != path);
      if (is_whole || next == paths_.end() || !next->first.starts_with(start)) {
        return lie_in_other_subsets(path, match->first) ? std::nullopt
                                                        : std::optional(match->second);
      }
      rivals = {match->second, next->second};
    }
    if (const std::optional<std::size_t> entry = find_as_spelt(one.name)) {
      return entry;
    }
    throw InputError("{}: the predictions for '{}' and '{}' both fit '{}'", source.string(),
                     entries_[rivals.first].name, entries_[rivals.second].name, one.name);
  }

 private:
  /// Tells apart the files whose names differ only in what is otherwise forgiven, such as A.png,
  /// a.png and a.jpg.
  std::optional<std::size_t> find_as_spelt(const std::string& name) const {
    if (by_ending_.empty()) {
      for (std::size_t entry = 0; entry < entries_.size(); ++entry) {
        for (const std::string& ending : path_endings(entries_[entry].name)) {
          by_ending_[ending].push_back(entry);
        }
      }
    }
    for (const std::string& ending : path_endings(name)) {
      if (const auto found = by_ending_.find(ending); found != by_ending_.end()) {
        const std::size_t entry = found->second.front();
        return found->second.size() == 1 && are_spelt_alike(name, entries_[entry].name)
                   ? std::optional(entry)
                   : std::nullopt;
      }
    }
    return std::nullopt;
  }

  const PredictionEntries& entries_;
  mutable std::unordered_map<std::string, std::vector<std::size_t>> by_ending_;
  std::multimap<std::string, std::size_t> paths_;
};

/// Of cases with one stem, the nearest path gets the prediction.
PairedEntries pair_by_name(const Study& truth, const Indices& indices,
                           const PredictionEntries& entries, const Path& source) {
  const EntryIndex index(entries);
  std::map<std::size_t, std::vector<std::size_t>> claims;
  for (std::size_t at = 0; at < indices.size(); ++at) {
    if (const std::optional<std::size_t> entry = index.find(truth[indices[at]], source)) {
      claims[*entry].push_back(at);
    }
  }
  PairedEntries paired(indices.size());
  for (auto& [entry, claimants] : claims) {
    const std::string& written = entries[entry].name;
    const std::string path = reversed_path(written);
    const auto name_at = [&](std::size_t at) -> const std::string& {
      return truth[indices[at]].name;
    };
    const auto nearness = [&](std::size_t at) {
      return std::pair(shared_parts(reversed_path(name_at(at)), path),
                       are_spelt_alike(name_at(at), written));
    };
    std::ranges::stable_sort(claimants, std::greater(), nearness);
    for (const std::size_t at : claimants) {
      if (name_at(at) == name_at(claimants.front())) {
        paired[at] = entry;
      } else if (nearness(at) == nearness(claimants.front())) {
        throw InputError("{}: the prediction for '{}' fits both '{}' and '{}'", source.string(),
                         entries[entry].name, name_at(claimants.front()), name_at(at));
      }
    }
  }
  return paired;
}

/// Among equal inputs the name decides, and then the order.
PairedEntries pair_by_checksum(const Study& truth, const Indices& indices,
                               const PredictionEntries& entries) {
  PairedEntries paired(indices.size());
  std::vector<bool> taken(entries.size());
  for (const bool needs_name : {true, false}) {
    const auto key = [&](std::uint64_t checksum, const std::string& name) {
      return std::pair(checksum, needs_name ? image_key(name_in_tables(name)) : "");
    };
    std::multimap<std::pair<std::uint64_t, std::string>, std::size_t> open;
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      if (!taken[entry]) {
        open.emplace(key(entries[entry].checksum, entries[entry].name), entry);
      }
    }
    for (std::size_t at = 0; at < indices.size(); ++at) {
      const auto wanted = key(truth[indices[at]].input_checksum, truth[indices[at]].name);
      if (const auto match = open.lower_bound(wanted);
          !paired[at] && match != open.end() && match->first == wanted) {
        paired[at] = match->second;
        taken[match->second] = true;
        open.erase(match);
      }
    }
  }
  return paired;
}

}  // namespace

PairedEntries pair_predictions(const Study& truth, const Indices& indices,
                               const PredictionEntries& entries, const Path& source) {
  const bool has_checksums =
      !entries.empty() && std::ranges::count(entries, 0U, &PredictionFiles::Entry::checksum) == 0 &&
      std::ranges::all_of(indices,
                          [&](std::int64_t index) { return truth[index].input_checksum != 0; });
  if (has_checksums) {
    return pair_by_checksum(truth, indices, entries);
  }
  if (entries.empty() ||
      std::ranges::any_of(entries, [](const auto& entry) { return !entry.name.empty(); })) {
    return pair_by_name(truth, indices, entries, source);
  }
  if (entries.size() != indices.size()) {
    throw InputError(
        "{}: its {} predictions carry no names, so they pair in order, but there are {} true "
        "samples",
        source.string(), entries.size(), indices.size());
  }
  PairedEntries paired(indices.size());
  for (std::size_t at = 0; at < paired.size(); ++at) {
    paired[at] = at;
  }
  return paired;
}

}  // namespace fovea
