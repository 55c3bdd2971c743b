#include "fovea/tasks/classify/labels/label_layout.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/file_resolver.h"
#include "fovea/io/folder.h"

namespace fovea::classify {
namespace {

const std::vector<std::string> kImageHeaders = {
    "image_name", "image",    "image_path", "image_file", "image_filename", "image_id", "filename",
    "file",       "filepath", "path",       "img",        "SOPInstanceUID"};
const std::vector<std::string> kLabelHeaders = {"label", "tags",       "labels",   "tag",
                                                "class", "class_name", "category", "target"};

bool has_columns(const Table& table, const std::vector<std::string>& names) {
  return std::ranges::all_of(
      names, [&](const std::string& name) { return table.find_column(name).has_value(); });
}

std::vector<std::size_t> named_columns(const Table& table, const std::vector<std::string>& names) {
  std::vector<std::size_t> columns;
  for (const std::string& name : names) {
    const std::size_t column = table.column(name);
    if (std::ranges::count(columns, column) > 0) {
      throw InputError("{}: the column '{}' is asked for twice", table.path.string(), name);
    }
    columns.push_back(column);
  }
  return columns;
}

[[noreturn]] void ask_for_column(const Table& table, const std::string& what,
                                 const std::string& option) {
  throw InputError("{}:{}: cannot tell which column holds the {}; name it with {}. There are: {}",
                   table.path.string(), table.header_line, what, option,
                   join_first(table.columns, 40));
}

/// "p1_left" may be an image or an image's label, so the ids must repeat as a long table's do,
/// and must not name files.
bool has_long_rows(const Table& table, const CatalogOptions& options) {
  const std::optional<std::size_t> id = table.find_column("ID");
  if (!id || !table.find_column("Label") || !options.image_column.empty() ||
      !options.label_columns.empty() || table.find_first_column(kImageHeaders)) {
    return false;
  }
  const std::size_t sampled = std::min<std::size_t>(table.rows.size(), 10'000);
  std::set<std::string> images;
  std::size_t with_label = 0;
  for (std::size_t row = 0; row < sampled; ++row) {
    const auto [image, label] = split_long_id(table.rows[row].cells[*id], options.classes);
    if (std::ranges::count(head_ct_labels(), lowercase(label)) > 0) {
      return true;
    }
    images.insert(image);
    with_label += !label.empty() && !parse_real(label) && !has_image_suffix(label) ? 1 : 0;
  }
  if (with_label * 2 <= sampled || images.size() * 3 > sampled * 2 || images.size() < 2) {
    return false;
  }
  FileResolver files(options.root.empty() ? absolute_path(table.path).parent_path() : options.root);
  return files.resolve(table.rows.front().cells[*id]).path.empty();
}

std::vector<std::size_t> find_label_columns(const Table& table, const CatalogOptions& options,
                                            std::size_t image) {
  if (!options.label_columns.empty()) {
    return named_columns(table, options.label_columns);
  }
  if (has_columns(table, head_ct_labels())) {
    return named_columns(table, head_ct_labels());
  }
  if (const auto column = table.find_first_column(kLabelHeaders)) {
    return {*column};
  }
  if (options.classes.size() > 1 && has_columns(table, options.classes)) {
    return named_columns(table, options.classes);
  }
  if (table.columns.size() == 2) {
    return {1 - image};
  }
  ask_for_column(table, "labels", "--label-column");
}

std::vector<std::size_t> find_feature_columns(const Table& table, const CatalogOptions& options) {
  if (options.features_optional && !table.find_first_column(options.feature_columns)) {
    return {};
  }
  return named_columns(table, options.feature_columns);
}

}  // namespace

Table read_label_table(const Path& path, const CatalogOptions& options) {
  std::vector<std::string> expected = {"ID"};
  for (const auto& names : {kImageHeaders, kLabelHeaders, head_ct_labels(), options.label_columns,
                            options.feature_columns}) {
    expected.insert(expected.end(), names.begin(), names.end());
  }
  if (!options.image_column.empty()) {
    expected.push_back(options.image_column);
  }
  return read_table(path, expected);
}

CatalogOptions with_remembered(const Table& table, CatalogOptions options,
                               const CatalogOptions& remembered) {
  for (const auto field : {&CatalogOptions::image_column, &CatalogOptions::weight_column}) {
    const std::string& name = remembered.*field;
    if ((options.*field).empty() && !name.empty() && table.find_column(name)) {
      options.*field = name;
    }
  }
  if (options.label_columns.empty() && has_columns(table, remembered.label_columns)) {
    options.label_columns = remembered.label_columns;
  }
  if (options.separator.empty() && options.label_columns.size() < 2) {
    options.separator = remembered.separator;
  }
  if (options.feature_columns.empty()) {
    options.feature_columns = remembered.feature_columns;
    options.features_optional = true;
  }
  return options;
}

std::size_t find_image_column(const Table& table, const std::string& given) {
  if (!given.empty()) {
    return table.column(given);
  }
  if (const auto column = table.find_first_column(kImageHeaders)) {
    return *column;
  }
  std::vector<std::size_t> with_suffix;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (has_image_suffix(table.rows.front().cells[column])) {
      with_suffix.push_back(column);
    }
  }
  if (with_suffix.size() == 1) {
    return with_suffix.front();
  }
  // Beside PID, the head-CT tables keep the image's id under PatientID.
  const auto id =
      table.find_first_column(table.find_column("PID") ? std::vector<std::string>{"ID", "PatientID"}
                                                       : std::vector<std::string>{"ID", "name"});
  if (id && with_suffix.empty()) {
    return *id;
  }
  ask_for_column(table, "images", "--image-column");
}

LabelLayout find_layout(const Table& table, const CatalogOptions& options, bool labelled) {
  LabelLayout layout;
  if (has_long_rows(table, options)) {
    layout = {.form = LabelForm::long_rows,
              .image = table.column("ID"),
              .labels = {table.column("Label")}};
  } else {
    layout.image = find_image_column(table, options.image_column);
    if (labelled) {
      layout.labels = find_label_columns(table, options, layout.image);
      layout.form = layout.labels.size() > 1 || (options.holds_flags && options.separator.empty())
                        ? LabelForm::wide
                    : options.separator.empty() ? LabelForm::single
                                                : LabelForm::separated;
    }
  }
  layout.features = find_feature_columns(table, options);

  if (!options.weight_column.empty()) {
    layout.weight = table.column(options.weight_column);
  }
  if (layout.form != LabelForm::long_rows) {
    layout.series = table.find_first_column({"SeriesI", "series", "SeriesInstanceUID"});
    layout.position = table.find_first_column({"ImagePositionZ", "slice_position", "position"});
    if (layout.position && !table.is_numeric(*layout.position)) {
      layout.position.reset();
    }
  }
  return layout;
}

std::pair<std::string, std::string> split_long_id(const std::string& id,
                                                  const std::vector<std::string>& classes) {
  std::size_t cut = id.rfind('_');
  for (const std::string& name : classes) {
    if (id.size() > name.size() && id.ends_with(name) && id[id.size() - name.size() - 1] == '_') {
      cut = std::min(cut, id.size() - name.size() - 1);
    }
  }
  if (cut == std::string::npos) {
    return {id, ""};
  }
  return {id.substr(0, cut), id.substr(cut + 1)};
}

}  // namespace fovea::classify
