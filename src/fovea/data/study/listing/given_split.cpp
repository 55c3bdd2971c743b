#include "fovea/data/study/listing/given_split.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/naming.h"

namespace fovea {
namespace {

bool has_subset(const Cases& cases, Subset subset) {
  return std::ranges::count(cases, subset, &Case::subset) > 0;
}

void keep_only(Cases& cases, Subset subset) {
  std::erase_if(cases, [&](const Case& listed) {
    return listed.subset.value_or(Subset::train) != subset && listed.use != CaseUse::context;
  });
}

/// Another split may carve validation and test data out of the training data, and no more.
void require_no_move(const Case& listed, std::optional<Subset> wanted, const std::string& origin) {
  if (wanted && listed.is_held_out() && listed.subset != wanted) {
    throw InputError(
        "{}: '{}' is put in {}, but the data's own folders, lists or --val put it in {}; give just "
        "one split",
        origin, listed.name, subset_name(*wanted), subset_name(*listed.subset));
  }
}

std::string main_image_identity(const Case& listed) {
  const auto main = listed.images.find(kMainImage);
  if (main == listed.images.end() || main->second.path.empty()) {
    return "";
  }
  std::error_code absent;
  return fmt::format("{}[{}]",
                     std::filesystem::weakly_canonical(main->second.path, absent).string(),
                     main->second.row.value_or(-1));
}

std::string place_name(const SplitTable::Row& row) {
  return row.subset ? subset_name(*row.subset) : "no subset";
}

/// For each case the row that places it, or null; and the rows that name no case.
struct SplitMatch {
  std::vector<const SplitTable::Row*> rows;
  std::vector<const SplitTable::Row*> strays;
};

SplitMatch match_split(const Cases& cases, const SplitTable& split, bool exactly) {
  const NameIndex index(names_of(cases));
  SplitMatch match{.rows = std::vector<const SplitTable::Row*>(cases.size())};
  for (const SplitTable::Row& row : split.rows) {
    const std::vector<std::size_t> found =
        exactly ? index.find_exactly(row.sample) : index.find(row.sample, row.origin);
    for (const std::size_t position : found) {
      const SplitTable::Row* earlier = std::exchange(match.rows[position], &row);
      if (!exactly && earlier != nullptr && earlier->subset != row.subset) {
        throw InputError("{}: '{}' is put in {}, but {} puts it in {}", row.origin,
                         cases[position].name, place_name(row), earlier->origin,
                         place_name(*earlier));
      }
    }
    if (found.empty() && row.subset) {
      match.strays.push_back(&row);
    }
  }
  return match;
}

void report_gone(Study& study, const std::vector<const SplitTable::Row*>& rows, bool skips) {
  for (const SplitTable::Row* row : rows) {
    study.findings.push_back(
        {FindingKind::missing,
         skips ? Severity::warning : Severity::error,
         fmt::format(
             "{}: '{}' is not among the samples{}", row->origin, row->sample,
             skips ? " (skipped)" : "; put its file back, or leave it out with --skip-unreadable"),
         {row->sample},
         "the split was made for other data, or files were moved"});
  }
  study.left_out["unreadable"] += std::ssize(rows);
}

}  // namespace

void follow_split_column(Listing& listing) {
  for (const char* column : {"split", "subset"}) {
    ColumnCells cells(column);
    if (is_among_columns(listing.used_columns, column) ||
        std::ranges::none_of(listing.cases,
                             [&](const Case& one) { return cells(one).has_value(); })) {
      continue;
    }
    for (Case& listed : listing.cases) {
      if (listing.subsets_yield) {
        listed.subset.reset();
      }
      const std::optional<std::string> cell = cells(listed);
      if (!cell || is_missing(*cell)) {
        continue;
      }
      const std::optional<Subset> subset = parse_subset(*cell);
      if (subset) {
        require_no_move(listed, subset, cells.origin());
        listed.subset = subset;
      } else {
        listed.fault = {FindingKind::bad_label,
                        Severity::error,
                        fmt::format("{}: '{}' in the column '{}' is not train, val or test; rename "
                                    "the column if it is not the split",
                                    cells.origin(), *cell, column),
                        {listed.name}};
      }
    }
    listing.subsets_yield = false;
    listing.used_columns.emplace_back(column);
    log_info(fmt::format("the column '{}' is the split", column));
    return;
  }
}

void add_validation_data(Listing& listing, Listing validation, const DataOptions& data,
                         bool is_stored) {
  for (const Subset subset : {Subset::val, Subset::test}) {
    if (!is_stored && !validation.subsets_yield && has_subset(validation.cases, subset)) {
      log_info(
          fmt::format("--val: taking the {} part of {}", subset_name(subset), data.val.string()));
      keep_only(validation.cases, subset);
      break;
    }
  }
  // `--val` may name a part of DATA itself.
  std::set<std::string> named;
  for (const Case& listed : validation.cases) {
    named.insert(main_image_identity(listed));
  }
  named.erase("");
  std::erase_if(listing.cases, [&](const Case& listed) {
    return !is_stored && listed.is_held_out() && named.contains(main_image_identity(listed));
  });
  if (!is_stored && has_subset(listing.cases, Subset::val)) {
    throw InputError(
        "{}: it has validation data of its own, so --val {} conflicts with them; leave --val out, "
        "or give only the training part as DATA",
        data.data.string(), data.val.string());
  }
  for (Case& listed : validation.cases) {
    listed.name.insert(0, kValidationMark);
    listed.subset = Subset::val;
    listing.cases.push_back(std::move(listed));
  }
  append(listing.findings, validation.findings);
  std::ranges::move(validation.used_columns, std::back_inserter(listing.used_columns));
}

void follow_split_file(Study& study, const SplitTable& split, const DataOptions& data) {
  const SplitMatch match = match_split(study.cases, split, false);
  if (match.strays.size() == split.rows.size() && study.size() > 0) {
    throw InputError("{}: no row names a sample of the data: found '{}', expected the like of '{}'",
                     split.rows.front().origin, split.rows.front().sample, study[0].name);
  }
  report_gone(study, match.strays, data.skip_unreadable);
  std::vector<std::string> unlisted;
  Cases kept;
  for (std::size_t index = 0; index < match.rows.size(); ++index) {
    Case& listed = study.cases[index];
    const SplitTable::Row* row = match.rows[index];
    const bool is_of_val = listed.name.starts_with(kValidationMark);
    if (row != nullptr) {
      require_no_move(listed, row->subset, row->origin);
      if (row->subset == Subset::val && !is_of_val && !data.val.empty()) {
        throw InputError(
            "{}: '{}' is put in val, but --val names other validation data; give just "
            "one of them",
            row->origin, listed.name);
      }
      listed.subset = row->subset;
    }
    const bool takes_part = row != nullptr ? row->subset.has_value() : is_of_val;
    if (!takes_part && row != nullptr) {
      ++study.left_out["leaks"];
    } else if (!takes_part && listed.use != CaseUse::context) {
      unlisted.push_back(listed.name);
    }
    if (takes_part || study.keep_as_context(listed)) {
      kept.push_back(std::move(listed));
    }
  }
  study.cases = std::move(kept);
  if (!unlisted.empty()) {
    study.left_out["unlisted"] = std::ssize(unlisted);
    study.findings.push_back(
        {FindingKind::left_out, Severity::warning,
         fmt::format("{} does not list {} of the samples, which are left out: {}",
                     data.split.string(), unlisted.size(), join_first(unlisted, 3)),
         unlisted});
  }
}

void follow_stored_split(Study& study, const SplitTable& split, const DataOptions& data,
                         bool keeps_unlisted, std::optional<Subset> needed) {
  SplitMatch match = match_split(study.cases, split, true);
  std::erase_if(match.strays, [&](const SplitTable::Row* row) { return row->subset != needed; });
  report_gone(study, match.strays, data.skip_unreadable);
  Cases kept;
  for (std::size_t index = 0; index < match.rows.size(); ++index) {
    Case& listed = study.cases[index];
    const SplitTable::Row* row = match.rows[index];
    listed.subset = row != nullptr ? row->subset : std::nullopt;
    listed.is_leak = row != nullptr && !row->subset;
    const bool stays = needed ? listed.subset == needed : row != nullptr || keeps_unlisted;
    const bool is_context =
        row == nullptr ? study.keep_as_context(listed) : listed.use == CaseUse::context;
    if (stays || is_context) {
      kept.push_back(std::move(listed));
    }
  }
  study.cases = std::move(kept);
}

std::string keep_subset(Cases& cases, const std::string& subset, const Path& data) {
  std::optional<Subset> wanted = parse_subset(subset);
  for (const Subset usual : {Subset::test, Subset::val}) {
    if (subset == "auto" && !wanted && has_subset(cases, usual)) {
      wanted = usual;
      log_info(fmt::format("scoring the {} part of {}; --subset names another", subset_name(usual),
                           data.string()));
    }
  }
  if (!wanted) {
    return "data";
  }
  keep_only(cases, *wanted);
  return subset_name(*wanted);
}

}  // namespace fovea
