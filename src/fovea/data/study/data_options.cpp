#include "fovea/data/study/data_options.h"

namespace fovea {

void declare_options(OptionSet& options, DataOptions& data) {
  options.heading("Data");
  options.add("data", data.data, "DATA, for a configuration file");
  options.add("val", data.val, "Validation data, in place of a share of DATA")
      .placeholder("DATA")
      .common();
  options
      .add("val-fraction", data.val_fraction, "The share held out for validation; 0 trains without")
      .range(0, 0.95);
  options.add("test-fraction", data.test_fraction, "The share held out for a final test")
      .range(0, 0.95)
      .common();
  options
      .add("split", data.split,
           "A table of `sample` and `subset`, such as a run's split.csv; or nnU-Net's "
           "splits_final.json")
      .placeholder("FILE");
  options.add("split-fold", data.split_fold, "Which fold of a .json --split to take")
      .range(0, 1000)
      .default_is("0");
  options
      .add("folds", data.folds,
           "Cross-validate: train this many models, and score each on the fold that it never saw")
      .range(2, 100)
      .common();
  declare_case_options(options, data);
  declare_reading_options(options, data);
}

void declare_case_options(OptionSet& options, DataOptions& data) {
  options.heading("Groups and leaks");
  options
      .add("group-column", data.group_column,
           "The column of patients, whose samples stay on one side of a split")
      .placeholder("COLUMN")
      .default_is("a usual header, else the DICOM patient, else a path part such as sub-01")
      .common();
  options
      .add("group-pattern", data.group_pattern,
           "Finds the patient in a file's path: the first group in brackets, or the whole match")
      .placeholder("REGEX");
  options.add("groups", data.guesses_groups, "Look for patients where no option names them");
  options
      .add("case-table", data.case_table,
           "A table with a row for each file of a folder, for --group-column and --exclude")
      .placeholder("TABLE");
  options
      .add("twins", data.twins,
           "Which images are duplicates: near ones too, or only exact copies; auto is near, with "
           "a higher threshold where all images look alike")
      .choices({"auto", "near", "exact"});
  options.add("keep-leaks", data.keep_leaks,
              "Score samples although they or their relatives were trained on, as a published "
              "protocol may");
}

void declare_reading_options(OptionSet& options, DataOptions& data) {
  options.heading("Data");
  options
      .add("exclude", data.exclude,
           "Leave out the samples with this value; folders have the columns image and class")
      .placeholder("COLUMN=VALUE");
  options.add("skip-unreadable", data.skip_unreadable,
              "Leave out, and count, files that are missing or do not decode");
  options.add("accept-truncated", data.accept_truncated,
              "Take a truncated JPEG as far as it decodes");
  declare_encoding_option(options, data);
}

void declare_encoding_option(OptionSet& options, DataOptions& data) {
  options.heading("Data");
  options.add("encoding", data.encoding, "Of text files that are not UTF-8, such as windows-1252")
      .placeholder("NAME");
}

}  // namespace fovea
