#include "fovea/tasks/classify/scores/scoring.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/scores/prediction_reader.h"

namespace fovea::classify {
namespace {

/// An image's key, then its folders from the innermost outwards, each ended by a slash.
std::string reversed_path(std::string name) {
  std::string path = image_key(name) + "/";
  std::ranges::replace(name, '\\', '/');
  const std::vector<std::string> parts = split(lowercase(name), '/');
  for (std::size_t index = parts.size() - 1; index-- > 0;) {
    path += parts[index] + "/";
  }
  return path;
}

/// Pairs by stem, and where stems repeat (cat/1.png, dog/1.png) by as many folders as it takes.
class PredictionIndex {
 public:
  explicit PredictionIndex(const std::vector<std::string>& images) : images_(images) {
    for (std::int64_t row = 0; row < std::ssize(images); ++row) {
      rows_.emplace(reversed_path(images[row]), row);
    }
  }

  std::optional<std::int64_t> find(const Record& record) const {
    const std::string path = reversed_path(record.name);
    std::int64_t first = 0;
    std::int64_t second = 0;
    for (std::size_t end = path.find('/'); end != std::string::npos;
         end = path.find('/', end + 1)) {
      const std::string start = path.substr(0, end + 1);
      auto match = rows_.lower_bound(start);
      if (match == rows_.end() || !match->first.starts_with(start)) {
        return std::nullopt;
      }
      first = match->second;
      ++match;
      if (match == rows_.end() || !match->first.starts_with(start)) {
        return first;
      }
      second = match->second;
    }
    throw InputError("{}: the predictions for '{}' and '{}' both fit '{}'", record.origin,
                     images_[first], images_[second], record.name);
  }

 private:
  const std::vector<std::string>& images_;
  std::multimap<std::string, std::int64_t> rows_;
};

std::size_t shared_path_length(const std::string& first, const std::string& second) {
  const std::string one = reversed_path(first);
  const std::string other = reversed_path(second);
  return std::count(one.begin(), std::ranges::mismatch(one, other).in1, '/');
}

/// The row of each record's prediction. Of records with one stem, the nearest path gets it.
std::vector<std::optional<std::int64_t>> pair_records(const Catalog& truth,
                                                      const std::vector<std::string>& images) {
  const PredictionIndex index(images);
  std::vector<std::optional<std::int64_t>> rows(truth.records.size());
  std::map<std::int64_t, std::vector<std::size_t>> claims;
  for (std::size_t record = 0; record < rows.size(); ++record) {
    if (const std::optional<std::int64_t> row = index.find(truth.records[record])) {
      claims[*row].push_back(record);
    }
  }
  for (auto& [row, records] : claims) {
    const std::string& image = images[row];
    const auto nearness = [&](std::size_t record) {
      return shared_path_length(truth.records[record].name, image);
    };
    std::ranges::stable_sort(records, std::greater(), nearness);
    const Record& nearest = truth.records[records.front()];
    for (const std::size_t record : records) {
      if (truth.records[record].name == nearest.name) {
        rows[record] = row;
      } else if (nearness(record) == nearness(records.front())) {
        throw InputError("{}: the prediction for '{}' fits both '{}' and '{}'", nearest.origin,
                         image, nearest.name, truth.records[record].name);
      }
    }
  }
  return rows;
}

/// Drops the records without a prediction, and gives the others' rows.
std::vector<std::int64_t> keep_predicted(Catalog& truth, const PredictionTable& predicted,
                                         const Path& source, bool partial) {
  const std::vector<std::optional<std::int64_t>> paired = pair_records(truth, predicted.images);
  std::vector<std::int64_t> rows;
  std::vector<Record> kept;
  std::vector<std::string> absent;
  for (std::size_t index = 0; index < paired.size(); ++index) {
    if (const std::optional<std::int64_t> row = paired[index]) {
      rows.push_back(*row);
      kept.push_back(truth.records[index]);
    } else {
      absent.push_back(truth.records[index].name);
    }
  }
  if (rows.empty() || (!absent.empty() && !partial)) {
    throw InputError("{}: has no prediction for {} of {} labelled images: {}{}", source.string(),
                     absent.size(), paired.size(), join_first(absent, 10),
                     rows.empty() ? "" : ". --partial scores the others");
  }
  const std::size_t unused = predicted.images.size() - std::set(rows.begin(), rows.end()).size();
  if (unused > 0 || !absent.empty()) {
    log_warning(
        fmt::format("left out: {} predictions without a label, {} labels without a "
                    "prediction",
                    unused, absent.size()));
  }
  truth.records = std::move(kept);
  return rows;
}

at::Tensor columns_in_order(const PredictionTable& predicted,
                            const std::vector<std::string>& classes, const Path& source) {
  std::vector<std::int64_t> columns;
  for (const std::string& name : classes) {
    const auto found = std::ranges::find(predicted.classes, name);
    if (found == predicted.classes.end()) {
      throw InputError("{}: has no probabilities of '{}', only of {}", source.string(), name,
                       join_first(predicted.classes, 20));
    }
    columns.push_back(found - predicted.classes.begin());
  }
  at::Tensor probabilities = predicted.probabilities.index_select(1, at::tensor(columns));
  const at::Tensor gaps = (probabilities.sum(1) - 1).abs();
  if (!predicted.multi_label && gaps.max().item<double>() > 0.02) {
    log_warning(fmt::format("{}: the probabilities of '{}' do not add up to 1 over {}",
                            source.string(), predicted.images[gaps.argmax().item<std::int64_t>()],
                            join_first(classes, 20)));
  }
  return probabilities;
}

/// The columns' order means nothing, unless the truth has only positions such as 0 and 1.
std::vector<std::string> classes_of_columns(const std::vector<std::string>& columns,
                                            const std::vector<std::string>& known) {
  return std::ranges::find_first_of(known, columns) == known.end() ? columns
                                                                   : sorted_names(columns);
}

Grouping grouping_by_column(const Catalog& truth) {
  Grouping grouping;
  std::map<std::string, std::int64_t> first_rows;
  for (const Record& record : truth.records) {
    const std::int64_t row = std::ssize(grouping.groups);
    grouping.groups.push_back(
        record.group.empty() ? row : first_rows.try_emplace(record.group, row).first->second);
    grouping.patients.push_back(record.group);
  }
  return grouping;
}

}  // namespace

void declare_options(OptionSet& options, FileScoreOptions& score) {
  declare_label_options(options, score.columns);
  declare_options(options, score.scoring);
  options.add("partial", score.partial, "Score just the images that have a prediction");
  options.add("seed", score.seed, "Seeds the bootstrap").range(0, 9e15);
}

Json score_files(const Path& predictions, const Path& truth, const FileScoreOptions& options) {
  Catalog labels = read_catalog(truth, options.columns);
  require_no_errors(labels.findings);
  for (Record& record : labels.records) {
    record.subset.reset();
  }
  const std::vector<std::string> known = class_list(labels, options.columns.classes);
  const PredictionTable predicted =
      read_predictions(predictions, known, labels.multi_label, options.scoring.positive);
  const std::vector<std::string> classes = labels.multi_label || !options.columns.classes.empty()
                                               ? known
                                               : classes_of_columns(predicted.classes, known);
  const std::vector<std::int64_t> rows =
      keep_predicted(labels, predicted, predictions, options.partial);
  match_labels(labels, classes);
  require_no_errors(labels.findings);
  for (const std::string& line : summarize_warnings(labels.findings)) {
    log_warning(line);
  }

  const Scored scored{
      columns_in_order(predicted, classes, predictions).index_select(0, at::tensor(rows)),
      encode_labels(labels, classes)};
  return score_report(scored, score_rules(options.scoring, classes, labels.multi_label),
                      grouping_by_column(labels), options.scoring.resamples, options.seed);
}

}  // namespace fovea::classify
