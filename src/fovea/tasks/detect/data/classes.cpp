#include "fovea/tasks/detect/data/classes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/boxes/box_labels.h"

namespace fovea::detect {
namespace {

constexpr std::array kDotaClasses = {"plane",
                                     "baseball-diamond",
                                     "bridge",
                                     "ground-track-field",
                                     "small-vehicle",
                                     "large-vehicle",
                                     "ship",
                                     "tennis-court",
                                     "basketball-court",
                                     "storage-tank",
                                     "soccer-ball-field",
                                     "roundabout",
                                     "harbor",
                                     "swimming-pool",
                                     "helicopter",
                                     "container-crane",
                                     "airport",
                                     "helipad"};

}  // namespace

std::string class_word(std::string_view name) { return join(split_words(name), "-"); }

std::string class_key(std::string_view name) {
  std::string key = lowercase(class_word(name));
  std::ranges::replace(key, '_', '-');
  return key;
}

ClassNames dota_classes(std::size_t count) {
  if (count != 15 && count != 16 && count != 18) {
    return {};
  }
  return {kDotaClasses.begin(), kDotaClasses.begin() + count};
}

ClassNames resolve_classes(const ClassNames& given) {
  const std::map<std::string, std::size_t> versions = {
      {"dota-v1.0", 15}, {"dota-v1.5", 16}, {"dota-v2.0", 18}};
  if (given.size() == 1 && versions.contains(lowercase(given[0]))) {
    return dota_classes(versions.at(lowercase(given[0])));
  }
  ClassNames names;
  names.reserve(given.size());
  std::set<std::string> keys;
  for (const std::string& name : given) {
    if (class_word(name).empty() || !keys.insert(class_key(name)).second) {
      throw InputError("--classes: '{}' is empty or is there twice", name);
    }
    names.push_back(class_word(name));
  }
  return names;
}

ClassNames in_usual_order(ClassNames names) {
  std::ranges::sort(names, {}, [](const std::string& name) {
    const std::string key = class_key(name);
    return std::pair(std::find(kDotaClasses.begin(), kDotaClasses.end(), key), key);
  });
  return names;
}

}  // namespace fovea::detect
