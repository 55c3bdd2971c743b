#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/options/options.h"
#include "fovea/data/study/case.h"

namespace fovea::classify {

/// How to read a table of labels. Each field is explained by its option's help.
struct CatalogOptions {
  std::string image_column;
  std::vector<std::string> label_columns;
  std::string separator;
  std::vector<std::string> feature_columns;
  std::string weight_column;
  Path root;
  std::vector<std::string> classes;
  std::vector<std::string> class_map;
  std::string label_kind = "class";
  /// No option: lets data have none of the feature columns, and so count as images alone.
  bool features_optional = false;
  /// No option: a single label column says whether one label applies, and names no class.
  bool holds_flags = false;
  /// No option: class folders that differ only in case are one class, and "a|b" may be one too.
  bool reads_as_format_1 = false;
};

/// `--image-column`, `--label-column`, `--separator` and `--classes`.
void declare_label_options(OptionSet& options, CatalogOptions& catalog);
void declare_class_map_option(OptionSet& options, CatalogOptions& catalog);
/// Its default becomes `auto`.
void declare_label_kind_option(OptionSet& options, CatalogOptions& catalog);
void declare_root_option(OptionSet& options, CatalogOptions& catalog);
void declare_weight_option(OptionSet& options, CatalogOptions& catalog);
/// All of those but `--label-kind`, and `--feature-column`.
void declare_options(OptionSet& options, CatalogOptions& catalog);

/// A Case's detail: what the user's folders or table say about its image.
struct Record {
  /// The names of the classes that apply: exactly one, unless the data are multi-label.
  std::vector<std::string> labels;
  /// Where the label is a number, its value.
  double number = 0;
  /// Multi-label: those for which the table gives no value.
  std::vector<std::string> unknown_labels;
  bool all_unknown = false;
  /// The same as indices into the study's classes, once match_labels() has run.
  std::vector<std::int64_t> unknown_classes;
  /// From `--val`, or a `val` or `test` folder. Its labels must be classes of the other cases.
  bool is_held_out = false;
  /// From a table that has those columns.
  std::string series;
  std::optional<double> position;
  float weight = 1;
  /// The feature columns' cells: numbers with a decimal point, and empty where missing.
  /// There are none where the data lack those columns.
  std::vector<std::string> features;
};

inline const Record& record_of(const Case& listed) { return listed.as<Record>(); }
/// The start of a message about a case's labels or cells.
inline std::string origin_of(const Case& listed) {
  return listed.origin.empty() ? listed.place() : listed.origin;
}

/// What holds for all labels of a folder or a table.
struct LabelScheme {
  bool multi_label = false;
  /// The labels of a long or wide multi-label table, in output order. Otherwise empty.
  std::vector<std::string> declared_labels;
  /// The options with the columns that were found, so that a model can read such a table again.
  CatalogOptions columns;
  /// The names of the training data's class folders. Each is a class, however alike they are.
  std::vector<std::string> class_folders;

  bool has_numbers() const { return columns.label_kind == "number"; }
};

struct Catalog {
  Listing listing;
  LabelScheme scheme;
};

/// The labels of head CT in their output order.
const std::vector<std::string>& head_ct_labels();

/// Reads a folder per class or a table in any layout, and opens no image. A fault of the whole
/// file is an InputError; that of one row is its case's.
/// `remembered` are the columns that a model was trained from: each stands in for an option that
/// is not set, if the data have it.
Catalog read_catalog(const Path& data, const CatalogOptions& options,
                     const CatalogOptions& remembered = {});
/// The images and features of a table that need not have labels.
Catalog read_unlabelled_table(const Path& table, const CatalogOptions& options,
                              const CatalogOptions& remembered = {});
/// Adds the cases of `--val` to what `scheme` knows of DATA, which must be labelled alike.
void hold_out(Catalog& validation, const LabelScheme& scheme, const Path& source);

/// Finds the file of each case of `table`, below `root` or else the table's folder. A case without
/// one gets a `missing` fault.
void locate_images(Cases& cases, const Path& table, const Path& root);

}  // namespace fovea::classify
