#include "fovea/data/study/counts.h"

#include <set>

namespace fovea {

std::vector<std::int64_t> class_counts(const Study& study, const Indices& indices) {
  std::vector<std::int64_t> counts(study.classes.size());
  for (const std::int64_t index : indices) {
    for (const std::int64_t label : study[index].classes) {
      ++counts.at(label);
    }
  }
  return counts;
}

std::size_t group_count(const Study& study, const Indices& indices) {
  std::set<std::int64_t> groups;
  for (const std::int64_t index : indices) {
    groups.insert(study[index].group);
  }
  return groups.size();
}

}  // namespace fovea
