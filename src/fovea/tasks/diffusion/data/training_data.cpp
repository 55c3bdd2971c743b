#include "fovea/tasks/diffusion/data/training_data.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kFewestEventsOfALabel = 2;

using EventGroups = std::vector<std::vector<std::int64_t>>;

void add_training_files(TrainingFiles& all, const Path& data, Subset subset, bool prefixed) {
  for (EventFile& file : list_event_files(data, prefixed ? subset_name(subset) + "/" : "")) {
    all.files.push_back(std::move(file));
    all.subsets.push_back(subset);
  }
  all.has_validation |= subset == Subset::val;
  all.has_test |= subset == Subset::test;
}

/// Each set of two or more events with one condition, and if asked one target too, in order.
EventGroups equal_events(const std::vector<Event>& events, bool with_target) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> numbers;
  EventGroups groups;
  for (std::int64_t index = 0; index < std::ssize(events); ++index) {
    const Event& event = events[index];
    const auto [entry, is_new] = numbers.try_emplace(
        {event.condition_checksum, with_target ? event.target_checksum : 0}, groups.size());
    (is_new ? groups.emplace_back() : groups[entry->second]).push_back(index);
  }
  std::erase_if(groups, [](const auto& group) { return group.size() < 2; });
  return groups;
}

/// The events that belong on one side of a split. Where most share one condition, that is no
/// leak but the data's nature, and only whole copies count.
EventGroups inseparable_events(const std::vector<Event>& events) {
  const EventGroups groups = equal_events(events, false);
  const bool mostly_one = std::ranges::any_of(
      groups, [&](const auto& group) { return 2 * group.size() > events.size(); });
  return mostly_one ? equal_events(events, true) : groups;
}

void split_off_the_rest(TrainingData& all, const TrainingFiles& files, const DataOptions& data,
                        std::int64_t seed) {
  const std::vector<std::int64_t> groups =
      merge_groups(all.set.size(), inseparable_events(all.set.events));
  const std::vector<std::int64_t> open = all.indices_in(Subset::train);
  std::vector<SplitItem> items;
  items.reserve(open.size());
  for (const std::int64_t index : open) {
    items.push_back({all.set.events[index].label, groups[index]});
  }
  const std::vector<Subset> chosen =
      split_items(items, files.has_validation ? 0 : data.val_fraction,
                  files.has_test ? 0 : data.test_fraction, Key(seed).with("split"));
  for (std::size_t item = 0; item < open.size(); ++item) {
    all.subsets[open[item]] = chosen[item];
  }
}

void follow_split_file(TrainingData& all, const Path& path) {
  const std::vector<std::optional<Subset>> listed = read_split(path, all.split_table().samples);
  std::vector<Event> events;
  std::vector<Subset> subsets;
  for (std::size_t index = 0; index < listed.size(); ++index) {
    // What came with `--val`, or from a folder of its own, needs no line.
    if (listed[index] || all.subsets[index] != Subset::train) {
      events.push_back(all.set.events[index]);
      subsets.push_back(listed[index].value_or(all.subsets[index]));
    }
  }
  if (events.size() < listed.size()) {
    log_warning(fmt::format("{} does not list {} of the events, which are left out", path.string(),
                            listed.size() - events.size()));
  }
  all.set.events = std::move(events);
  all.subsets = std::move(subsets);
}

Finding about_events(FindingKind kind, const EventSet& set, const std::vector<std::int64_t>& group,
                     const std::string& what) {
  std::vector<std::string> places;
  std::set<std::string> files;
  places.reserve(group.size());
  for (const std::int64_t index : group) {
    places.push_back(set.events[index].place());
    files.insert(set.events[index].file.string());
  }
  return {
      kind, Severity::warning, join_first(places, 4) + " " + what, {files.begin(), files.end()}};
}

void find_twin_events(TrainingData& all) {
  EventSet& set = all.set;
  for (const auto& group : equal_events(set.events, true)) {
    set.findings.push_back(
        about_events(FindingKind::duplicate, set, group, "have the same condition and target"));
    if (std::ranges::any_of(group, [&](std::int64_t index) {
          return set.events[index].label != set.events[group[0]].label;
        })) {
      set.findings.push_back(about_events(FindingKind::label_conflict, set, group,
                                          "have the same fields but different labels"));
    }
  }
  for (const auto& group : inseparable_events(set.events)) {
    if (std::ranges::any_of(group, [&](std::int64_t index) {
          return all.subsets[index] != all.subsets[group[0]];
        })) {
      set.findings.push_back(about_events(FindingKind::split_leak, set, group,
                                          "share a condition but not a side of the split"));
    }
  }
}

void find_rare_labels(TrainingData& all) {
  std::vector<std::int64_t> counts(all.set.label_count);
  for (const std::int64_t index : all.indices_in(Subset::train)) {
    ++counts[all.set.events[index].label];
  }
  for (std::size_t label = 0; label < counts.size() && counts.size() > 1; ++label) {
    if (counts[label] < kFewestEventsOfALabel) {
      all.set.findings.push_back(
          {FindingKind::rare_class, Severity::warning,
           fmt::format("label {} has {} training event, so the model cannot learn it", label,
                       counts[label] == 0 ? "no" : "only one")});
    }
  }
}

}  // namespace

std::vector<std::int64_t> TrainingData::indices_in(Subset subset) const {
  std::vector<std::int64_t> indices;
  for (std::int64_t index = 0; index < set.size(); ++index) {
    if (subsets[index] == subset) {
      indices.push_back(index);
    }
  }
  return indices;
}

SplitTable TrainingData::split_table() const {
  SplitTable table{std::vector<std::string>(set.events.size()), subsets};
  std::ranges::transform(set.events, table.samples.begin(), &Event::name);
  return table;
}

TrainingFiles list_training_files(const DataOptions& data) {
  const std::optional<SplitFolders> folders =
      std::filesystem::is_directory(data.data) ? find_split_folders(data.data) : std::nullopt;
  TrainingFiles all;
  add_training_files(all, folders ? folders->train : data.data, Subset::train, folders.has_value());
  if (!data.val.empty()) {
    add_training_files(all, data.val, Subset::val, true);
  } else if (folders && folders->val) {
    add_training_files(all, *folders->val, Subset::val, true);
  }
  if (folders && folders->test &&
      (data.val.empty() || absolute_path(data.val) != absolute_path(*folders->test))) {
    add_training_files(all, *folders->test, Subset::test, true);
  }
  return all;
}

TrainingData read_training_data(const TrainingFiles& files, const DataOptions& data,
                                const Reading& reading, const SurveyRules& rules,
                                std::int64_t seed) {
  TrainingData all{.set = survey_events(files.files, reading, rules)};
  if (all.set.events.empty()) {
    return all;
  }
  std::map<std::string, Subset> subset_of_file;
  for (std::size_t index = 0; index < files.files.size(); ++index) {
    subset_of_file[files.files[index].name] = files.subsets[index];
  }
  for (const Event& event : all.set.events) {
    all.subsets.push_back(subset_of_file.at(event.name_of_file()));
  }
  if (data.split.empty()) {
    split_off_the_rest(all, files, data, seed);
  } else {
    follow_split_file(all, data.split);
  }
  find_twin_events(all);
  find_rare_labels(all);
  return all;
}

}  // namespace fovea::diffusion
