#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fovea::detect {

using ClassNames = std::vector<std::string>;

/// One word, as label lines and result files need it: "storage tank" becomes "storage-tank".
std::string class_word(std::string_view name);
/// Equal for names that differ only in letter case or Unicode form, or in spaces, underscores and
/// hyphens.
std::string class_key(std::string_view name);

/// Finds a name among others: as it is spelt, or else by its class_key().
class ClassIndex {
 public:
  /// Their labels are their positions.
  explicit ClassIndex(const ClassNames& names = {});

  void add(const std::string& name, int label);
  /// Several where the name does not decide between them.
  std::vector<int> find(const std::string& name) const;

 private:
  std::map<std::string, std::vector<int>> by_word_;
  std::map<std::string, std::vector<int>> by_key_;
};

/// Adds the classes that a data set declares in one list. Names that the list tells apart, such as
/// "K" and "k", stay apart. Any other spelling of a known class is that class.
void add_declared_classes(ClassNames& known, const ClassNames& list);

/// The classes of DOTA v1.0, v1.5 or v2.0, by their count of 15, 16 or 18; otherwise empty.
ClassNames dota_classes(std::size_t count);

/// A list that a user gave: names, or one of "dota-v1.0", "dota-v1.5" and "dota-v2.0".
/// Throws InputError if a name is empty or repeated.
ClassNames resolve_classes(const ClassNames& given);

/// DOTA's classes in DOTA's order, and after them any others by name.
ClassNames in_usual_order(ClassNames names);

}  // namespace fovea::detect
