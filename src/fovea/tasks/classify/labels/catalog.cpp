#include "fovea/tasks/classify/labels/catalog.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/file_resolver.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"

namespace fovea::classify {

void declare_label_options(OptionSet& options, CatalogOptions& catalog) {
  options.heading("Labels");
  options.add("image-column", catalog.image_column, "The table's column of image files")
      .placeholder("COLUMN")
      .default_is("found by its header");
  options
      .add("label-column", catalog.label_columns,
           "The column of classes; repeat it for 0/1 columns of several labels")
      .placeholder("COLUMN")
      .default_is("found by its header");
  options.add("separator", catalog.separator, "What divides several labels in one cell");
  options
      .add("group-column", catalog.group_column,
           "The column of patients, whose images stay on one side of a split")
      .placeholder("COLUMN")
      .default_is("a column headed patient or subject, else the DICOM patient");
  options.add("classes", catalog.classes, "The class names in their order, with commas between")
      .comma_separated()
      .default_is("the sorted names in the training data");
  options
      .add("exclude", catalog.exclude,
           "Leave out the rows with this value; folders have the columns class and image")
      .placeholder("COLUMN=VALUE");
}

void declare_options(OptionSet& options, CatalogOptions& catalog) {
  declare_label_options(options, catalog);
  options.add("root", catalog.root, "Where the table's image paths start")
      .default_is("the table's folder");
  options
      .add("feature-column", catalog.feature_columns,
           "A column of numbers or text that the model reads beside the image; repeat for more")
      .placeholder("COLUMN");
  options.add("weight-column", catalog.weight_column, "The column of each sample's loss weight")
      .placeholder("COLUMN");
}

const std::vector<std::string>& head_ct_labels() {
  static const std::vector<std::string> labels = {
      "epidural", "intraparenchymal", "intraventricular", "subarachnoid", "subdural", "any"};
  return labels;
}

Catalog read_catalog(const Path& data, const CatalogOptions& options,
                     const CatalogOptions& remembered) {
  if (std::filesystem::is_directory(data)) {
    CatalogOptions chosen = options;
    if (chosen.exclude.empty() && remembered.image_column.empty()) {
      chosen.exclude = remembered.exclude;
    }
    return folder_catalog(data, chosen);
  }
  const Table table = read_label_table(
      data,
      options.image_column.empty() && !remembered.image_column.empty() ? remembered : options);
  const CatalogOptions chosen = with_remembered(table, options, remembered);
  return table_catalog(table, find_layout(table, chosen), chosen);
}

Catalog read_unlabelled_table(const Path& table, const CatalogOptions& options,
                              const CatalogOptions& remembered) {
  const Table content = read_label_table(table, remembered);
  const CatalogOptions chosen = with_remembered(
      content, options,
      {.image_column = remembered.image_column, .feature_columns = remembered.feature_columns});
  Layout layout = find_layout(content, chosen, false);
  // A sample submission lists its images in long rows, with a made-up probability.
  layout.labels.clear();
  return table_catalog(content, layout, chosen);
}

void locate_images(Catalog& catalog, const Path& table, Severity missing) {
  const Path& root = catalog.columns.root;
  if (!root.empty() && !std::filesystem::is_directory(root)) {
    throw InputError("--root: {} is not a folder", root.string());
  }
  FileResolver files(!root.empty() ? root : table.has_parent_path() ? table.parent_path() : ".");
  for (Record& record : catalog.records) {
    if (!record.file.empty()) {
      continue;
    }
    const ResolvedFile found = files.resolve(record.name);
    record.file = found.path;
    if (found.path.empty()) {
      catalog.findings.push_back({FindingKind::missing,
                                  missing,
                                  fmt::format("{}: {}", record.origin, found.problem),
                                  {record.name}});
    }
  }
  std::erase_if(catalog.records, [](const Record& record) { return record.file.empty(); });
}

std::string image_key(const std::string& name) {
  std::string key = without_image_suffix(lowercase(name.substr(name.find_last_of("/\\") + 1)));
  key = label_text(key);
  if (!key.empty() && key.find_first_not_of("0123456789") == std::string::npos) {
    key.erase(0, std::min(key.find_first_not_of('0'), key.size() - 1));
  }
  return key;
}

}  // namespace fovea::classify
