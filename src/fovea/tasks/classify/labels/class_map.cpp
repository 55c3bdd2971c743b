#include "fovea/tasks/classify/labels/class_map.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea::classify {

void map_classes(Cases& cases, LabelScheme& scheme) {
  if (scheme.columns.class_map.empty()) {
    return;
  }
  const auto key_of = [](const std::string& label) { return folded_text(label_text(trim(label))); };
  std::map<std::string, std::string> targets;
  for (const std::string& entry : scheme.columns.class_map) {
    const std::size_t equals = entry.rfind('=');
    const std::string target = equals == std::string::npos ? "" : trim(entry.substr(equals + 1));
    if (equals == 0 || target.empty() ||
        targets.try_emplace(key_of(entry.substr(0, equals)), target).first->second != target) {
      throw InputError("--class-map: found '{}'; expected FROM=TO, once for each FROM", entry);
    }
  }
  std::set<std::string> seen;
  const auto rename = [&](std::vector<std::string>& labels) {
    std::vector<std::string> renamed;
    std::set<std::string> taken;
    for (const std::string& label : labels) {
      seen.insert(label);
      const auto target = targets.find(key_of(label));
      if (const std::string& name = target == targets.end() ? label : target->second;
          taken.insert(name).second) {
        renamed.push_back(name);
      }
    }
    labels = std::move(renamed);
  };
  rename(scheme.declared_labels);
  rename(scheme.class_folders);
  for (Case& listed : cases) {
    auto& record = listed.as<Record>();
    rename(record.labels);
    rename(record.unknown_labels);
    std::erase_if(record.unknown_labels, [&](const std::string& label) {
      return std::ranges::count(record.labels, label) > 0;
    });
  }
  for (const auto& [from, target] : targets) {
    if (std::ranges::count(seen, from, key_of) == 0) {
      throw InputError("--class-map: no label is '{}'; the data have {}", from,
                       join_first({seen.begin(), seen.end()}, 20));
    }
  }
}

}  // namespace fovea::classify
