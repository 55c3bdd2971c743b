#include "fovea/data/study/split/leaks.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

std::vector<std::string> names_at(const Study& study, const Indices& indices) {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const std::int64_t index : indices) {
    names.push_back(study[index].name);
  }
  return names;
}

/// "one patient", and so on: why two cases of a group belong together.
const char* kinship(const Case& one, const Case& other) {
  if (!one.patient.empty() && one.patient == other.patient) {
    return "are of one patient or group";
  }
  if (!one.whole.empty() && one.whole == other.whole) {
    return "have one source";
  }
  return one.patient.empty() && one.whole.empty() ? "are duplicates"
                                                  : "are duplicates, or related through some";
}

void leave_out_as_leak(Study& study, Partition& partition, const Indices& indices,
                       const char* cause) {
  for (const std::int64_t index : indices) {
    partition.subsets[index].reset();
    study.cases[index].is_leak = true;
    ++study.left_out[cause];
  }
}

/// Gives an example in words.
std::string settle_shared_groups(Study& study, Partition& partition, const DataOptions& data) {
  std::map<std::int64_t, std::map<Subset, Indices>> groups;
  for (std::int64_t index = 0; index < study.size(); ++index) {
    if (const std::optional<Subset> subset = partition.subsets[index]) {
      groups[study[index].group][*subset].push_back(index);
    }
  }
  std::string example;
  for (const auto& [group, sides] : groups) {
    if (sides.size() < 2) {
      continue;
    }
    const auto& [kept_side, kept] = *sides.rbegin();
    Indices leaking;
    for (auto side = sides.begin(); side->first != kept_side; ++side) {
      leaking.insert(leaking.end(), side->second.begin(), side->second.end());
    }
    const Case& first = study[leaking.front()];
    const std::string pair = fmt::format(
        "{} ({}) and {} ({}) {}", first.name, subset_name(sides.begin()->first),
        study[kept.front()].name, subset_name(kept_side), kinship(first, study[kept.front()]));
    example = example.empty() ? pair : example;
    Indices all = leaking;
    all.insert(all.end(), kept.begin(), kept.end());
    study.findings.push_back({FindingKind::split_leak, Severity::warning,
                              data.keep_leaks
                                  ? pair + "; --keep-leaks leaves them on both sides"
                                  : fmt::format("{}; {} left out, so that {} stays as it is", pair,
                                                leaking.size(), subset_name(kept_side)),
                              names_at(study, all)});
    if (!data.keep_leaks) {
      leave_out_as_leak(study, partition, leaking, "leaks");
    }
  }
  return example;
}

void remove_shared_groups(Study& study, Partition& partition, const DataOptions& data) {
  const std::size_t training = partition.indices(Subset::train).size();
  const std::string example = settle_shared_groups(study, partition, data);
  if (const std::size_t left = partition.indices(Subset::train).size(); 2 * left < training) {
    throw InputError(
        "{}: {} of the {} training samples have a relative in the validation or test data, which "
        "is "
        "too many to leave out. For example, {}. If ids start again in each folder, pass "
        "--no-groups, "
        "or a --group-column or --group-pattern that tells them apart. Otherwise give the data "
        "without a split, or repeat this one with --keep-leaks",
        data.data.string(), training - left, training, example);
  }
}

void remove_trained_on(Study& study, Partition& partition, const DataOptions& data) {
  const std::vector<bool> related = related_to_trained(study);
  for (const Subset subset : {Subset::val, Subset::test}) {
    const Indices all = partition.indices(subset);
    Indices seen = all;
    std::erase_if(seen, [&](std::int64_t index) { return !related[index]; });
    if (seen.empty()) {
      continue;
    }
    const std::vector<std::string> names = names_at(study, seen);
    const std::string what = fmt::format(
        "an earlier model that this one builds on was trained on {} of the {} {} samples, or on "
        "their relatives: {}",
        seen.size(), all.size(), subset_name(subset), join_first(names, 3));
    if (!data.keep_leaks && 4 * (all.size() - seen.size()) < all.size()) {
      throw InputError("{}: {}. Too few are left to score; give other {} data, or --keep-leaks",
                       data.data.string(), what, subset_name(subset));
    }
    study.findings.push_back(
        {FindingKind::split_leak, Severity::warning,
         what + (data.keep_leaks ? "; --keep-leaks scores them" : "; they are left out"), names});
    if (!data.keep_leaks) {
      leave_out_as_leak(study, partition, seen, "trained_on");
    }
  }
}

}  // namespace

void mark_trained_on(Study& study, const std::vector<std::uint64_t>& checksums) {
  for (Case& one : study.cases) {
    for (const std::uint64_t sum : {one.content.value_or(0), one.whole_content}) {
      one.was_trained_on =
          one.was_trained_on || (sum != 0 && std::ranges::binary_search(checksums, sum));
    }
  }
}

std::vector<std::uint64_t> content_checksums(const Study& study, const Indices& indices) {
  std::set<std::uint64_t> checksums;
  for (const std::int64_t index : indices) {
    checksums.insert({study[index].content.value_or(0), study[index].whole_content});
  }
  checksums.erase(0);
  return {checksums.begin(), checksums.end()};
}

std::vector<bool> related_to_trained(const Study& study) {
  std::set<std::int64_t> groups;
  for (const Case& one : study.cases) {
    if (one.was_trained_on) {
      groups.insert(one.group);
    }
  }
  std::vector<bool> related(study.cases.size());
  for (std::int64_t index = 0; index < study.size(); ++index) {
    related[index] = groups.contains(study[index].group);
  }
  return related;
}

void remove_leaks(Study& study, Partition& partition, const DataOptions& data) {
  // First, as a training sample need not make way for one that is not scored after all.
  remove_trained_on(study, partition, data);
  remove_shared_groups(study, partition, data);
}

void recall_leaks(Study& study, const Partition& stored, const DataOptions& data) {
  // A leak was on the training side, unless an earlier model's training made it one.
  Partition given = stored;
  const std::vector<bool> related = related_to_trained(study);
  for (std::int64_t index = 0; index < study.size(); ++index) {
    if (study[index].is_leak && related[index]) {
      ++study.left_out["trained_on"];
    } else if (study[index].is_leak) {
      given.subsets[index] = Subset::train;
    }
  }
  settle_shared_groups(study, given, data);
}

std::int64_t count_leaks(const Study& study, const Indices& training, const Indices& scored) {
  std::set<std::int64_t> groups;
  for (const std::int64_t index : training) {
    groups.insert(study[index].group);
  }
  const std::vector<bool> related = related_to_trained(study);
  return std::ranges::count_if(scored, [&](std::int64_t index) {
    return related[index] || groups.contains(study[index].group);
  });
}

}  // namespace fovea
