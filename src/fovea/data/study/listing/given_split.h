// The split that the user brings: folders, a column, `--val` and `--split`.
#pragma once

#include <string>

#include "fovea/data/study/data_options.h"
#include "fovea/data/study/split/split_file.h"
#include "fovea/data/study/study.h"

namespace fovea {

/// A column named `split` or `subset` places the cases. A blank cell leaves one for training.
void follow_split_column(Listing& listing);

/// Adds the cases of `--val`. Unless `is_stored`, it is an error if DATA has others.
void add_validation_data(Listing& listing, Listing validation, const DataOptions& data,
                         bool is_stored);

/// Places the cases as `--split` says, and takes out those that it does not list.
void follow_split_file(Study& study, const SplitTable& split, const DataOptions& data);

/// The same for a run's own split. Cases that it does not list stay, in no subset, with
/// `keeps_unlisted`. A row of the subset `needed` whose sample is gone is a finding.
void follow_stored_split(Study& study, const SplitTable& split, const DataOptions& data,
                         bool keeps_unlisted, std::optional<Subset> needed);

/// Keeps only a part, named as in StudyRequest::subset. Gives its name; "data" for all.
std::string keep_subset(Cases& cases, const std::string& subset, const Path& data);

}  // namespace fovea
