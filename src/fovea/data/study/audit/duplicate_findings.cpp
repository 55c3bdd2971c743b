#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/text.h"
#include "fovea/data/study/split/disjoint_sets.h"
#include "fovea/data/study/image_audit.h"

namespace fovea {
namespace {

using TwinGroup = std::vector<std::int64_t>;

/// The sets of twins that are connected by pairs with different values. An image that is identical
/// to one of such a pair is among them, as the pair stands for it too.
std::vector<TwinGroup> disagreeing_twins(const std::vector<TwinPair>& twins,
                                         const std::vector<std::string>& values) {
  std::set<std::int64_t> mixed;
  for (const TwinPair& pair : twins) {
    if (pair.identical && values.at(pair.first) != values.at(pair.second)) {
      mixed.insert(pair.first);
    }
  }
  std::vector<TwinPair> links;
  std::set<std::int64_t> involved = mixed;
  for (const TwinPair& pair : twins) {
    if (!pair.identical && (values.at(pair.first) != values.at(pair.second) ||
                            mixed.contains(pair.first) || mixed.contains(pair.second))) {
      links.push_back(pair);
      involved.insert({pair.first, pair.second});
    }
  }
  std::ranges::copy_if(twins, std::back_inserter(links), [&](const TwinPair& pair) {
    return pair.identical && involved.contains(pair.first);
  });
  return twin_groups(links);
}

std::vector<TwinGroup> groups_of_kind(std::vector<TwinPair> twins, bool identical) {
  std::erase_if(twins, [&](const TwinPair& pair) { return pair.identical != identical; });
  return twin_groups(twins);
}

/// `notes` is empty, or has a word for each image that is shown behind its name.
Finding twin_group_finding(FindingKind kind, std::string_view claim, const TwinGroup& group,
                           const std::vector<std::string>& names,
                           const std::vector<std::string>& notes) {
  constexpr std::size_t shown = 4;
  Finding finding{kind, Severity::warning};
  // One image for each note comes first, so that a shortened list still shows the disagreement.
  std::vector<std::string> entries;
  std::vector<std::string> repeats;
  std::set<std::string> seen;
  for (const std::int64_t index : group) {
    finding.files.push_back(names.at(index));
    if (notes.empty()) {
      entries.push_back(names[index]);
    } else {
      (seen.insert(notes[index]).second ? entries : repeats)
          .push_back(fmt::format("{} ({})", names[index], notes[index]));
    }
  }
  entries.insert(entries.end(), repeats.begin(), repeats.end());
  finding.message = fmt::format("{} {}: {}", group.size(), claim, join_first(entries, shown));
  return finding;
}

}  // namespace

std::vector<Finding> twin_findings(const std::vector<TwinPair>& twins,
                                   const std::vector<std::string>& names,
                                   const std::vector<std::string>& labels,
                                   const std::vector<Subset>& subsets) {
  std::vector<Finding> findings;
  const auto report = [&](FindingKind kind, std::string_view claim,
                          const std::vector<TwinGroup>& groups,
                          const std::vector<std::string>& notes) {
    for (const TwinGroup& group : groups) {
      findings.push_back(twin_group_finding(kind, claim, group, names, notes));
    }
  };
  report(FindingKind::duplicate, "images have the same pixels", groups_of_kind(twins, true), {});
  report(FindingKind::near_duplicate, "images are nearly the same", groups_of_kind(twins, false),
         {});
  if (!labels.empty()) {
    report(FindingKind::label_conflict, "twin images carry different labels",
           disagreeing_twins(twins, labels), labels);
  }
  if (!subsets.empty()) {
    std::vector<std::string> sides(subsets.size());
    std::ranges::transform(subsets, sides.begin(), subset_name);
    report(FindingKind::split_leak, "twin images lie on different sides of the split",
           disagreeing_twins(twins, sides), sides);
  }
  return findings;
}

std::vector<std::vector<std::int64_t>> twin_groups(const std::vector<TwinPair>& twins) {
  std::set<std::int64_t> members;
  for (const TwinPair& pair : twins) {
    members.insert({pair.first, pair.second});
  }
  DisjointSets connected(members.empty() ? 0 : *members.rbegin() + 1);
  for (const TwinPair& pair : twins) {
    connected.join(pair.first, pair.second);
  }
  std::map<std::int64_t, TwinGroup> by_root;
  for (const std::int64_t member : members) {
    by_root[connected.root(member)].push_back(member);
  }
  std::vector<TwinGroup> groups;
  groups.reserve(by_root.size());
  for (auto& [root, group] : by_root) {
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace fovea
