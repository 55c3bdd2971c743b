#include "fovea/tasks/detect/data/classes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/unicode/unicode.h"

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

std::string hyphenated(std::string word) {
  std::ranges::replace(word, '_', '-');
  return word;
}

}  // namespace

std::string class_word(std::string_view name) { return join(split_words(name), "-"); }

std::string class_key(std::string_view name) {
  return hyphenated(fold_case(compose_accents(class_word(name))));
}

ClassIndex::ClassIndex(const ClassNames& names) {
  for (int label = 0; label < std::ssize(names); ++label) {
    add(names[label], label);
  }
}

void ClassIndex::add(const std::string& name, int label) {
  by_word_[class_word(name)].push_back(label);
  by_key_[class_key(name)].push_back(label);
}

std::vector<int> ClassIndex::find(const std::string& name) const {
  if (const auto exact = by_word_.find(class_word(name)); exact != by_word_.end()) {
    return exact->second;
  }
  const auto alike = by_key_.find(class_key(name));
  return alike == by_key_.end() ? std::vector<int>() : alike->second;
}

void add_declared_classes(ClassNames& known, const ClassNames& list) {
  const ClassIndex earlier(known);
  std::set<std::string> words(known.begin(), known.end());
  std::map<std::string, std::set<std::string>> spellings;
  for (const std::string& name : list) {
    spellings[class_key(name)].insert(class_word(name));
  }
  for (const std::string& name : list) {
    const bool is_own = spellings[class_key(name)].size() > 1 || earlier.find(name).empty();
    if (is_own && words.insert(class_word(name)).second) {
      known.push_back(class_word(name));
    }
  }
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
  std::set<std::string> words;
  for (const std::string& name : given) {
    if (class_word(name).empty() || !words.insert(class_word(name)).second) {
      throw InputError("--classes: '{}' is empty or is there twice", name);
    }
    names.push_back(class_word(name));
  }
  return names;
}

ClassNames in_usual_order(ClassNames names) {
  std::ranges::sort(names, {}, [](const std::string& name) {
    // Not class_key(): the order, which is that of a model's outputs, does not hang on ICU's
    // tables.
    const std::string key = hyphenated(lowercase(class_word(name)));
    return std::pair(std::find(kDotaClasses.begin(), kDotaClasses.end(), key), key);
  });
  return names;
}

}  // namespace fovea::detect
