#include "fovea/data/study/listing/naming.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/data/study/case.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {

const std::vector<std::string>& sample_headers() {
  static const std::vector<std::string> names = {
      "sample", "image", "image_name", "image_id", "image_filename", "image_path", "filename",
      "file",   "path",  "name",       "id"};
  return names;
}

std::vector<std::string> names_of(const Cases& cases) {
  std::vector<std::string> names(cases.size());
  std::ranges::transform(cases, names.begin(), &Case::name);
  return names;
}

NameIndex::NameIndex(std::vector<std::string> names) {
  // A table holds only UTF-8, and no blanks around a cell.
  for (std::size_t position = 0; position < names.size(); ++position) {
    const auto [entry, is_new] = positions_.try_emplace(trim_blanks(escaped_text(names[position])));
    entry->second.push_back(position);
    if (is_new) {
      distinct_.push_back(entry->first);
      by_composed_.try_emplace(compose_accents(entry->first), entry->first);
    }
  }
}

std::vector<std::size_t> NameIndex::find_exactly(const std::string& cell) const {
  const std::string mark(kValidationMark);
  const std::string text = trim_blanks(escaped_text(cell));
  for (const std::string& name :
       {text, mark + text, text.starts_with("val/") ? mark + text.substr(4) : text}) {
    if (const auto found = positions_.find(name); found != positions_.end()) {
      return found->second;
    }
    if (const auto found = by_composed_.find(compose_accents(name)); found != by_composed_.end()) {
      return positions_.at(found->second);
    }
  }
  return {};
}

std::vector<std::size_t> NameIndex::find(const std::string& cell, const std::string& origin) const {
  if (std::vector<std::size_t> exact = find_exactly(cell); !exact.empty()) {
    return exact;
  }
  if (!paths_) {
    std::vector<std::string> paths = distinct_;
    for (std::string& path : paths) {
      path.erase(0, path.starts_with(kValidationMark) ? kValidationMark.size() : 0);
    }
    paths_.emplace(paths);
  }
  std::vector<std::size_t> fitting = paths_->ending_in(path_parts(cell));
  fitting = fitting.empty() ? paths_->moved_from(path_parts(cell)) : fitting;
  // DATA comes before `--val`, as with an exact name.
  if (fitting.size() > 1 && !distinct_[fitting.front()].starts_with(kValidationMark)) {
    std::erase_if(fitting,
                  [&](std::size_t at) { return distinct_[at].starts_with(kValidationMark); });
  }
  if (fitting.size() > 1) {
    throw InputError("{}: '{}' fits both '{}' and '{}'; write its whole path", origin, cell,
                     distinct_[fitting[0]], distinct_[fitting[1]]);
  }
  return fitting.empty() ? fitting : positions_.at(distinct_[fitting.front()]);
}

}  // namespace fovea
