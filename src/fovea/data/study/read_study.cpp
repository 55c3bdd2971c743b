#include "fovea/data/study/read_study.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/data/study/audit/decoding.h"
#include "fovea/data/study/audit/duplicate_findings.h"
#include "fovea/data/study/audit/masks.h"
#include "fovea/data/study/listing/case_tables.h"
#include "fovea/data/study/listing/exclusions.h"
#include "fovea/data/study/listing/given_split.h"
#include "fovea/data/study/listing/passed_over_findings.h"
#include "fovea/data/study/split/patients.h"
#include "fovea/io/table/text_file.h"

namespace fovea {
namespace {

/// The subsets of a slice run, say, give way to whatever the user asks for.
void yield_subsets(Listing& listing, const StudyRequest& request) {
  const DataOptions& data = request.data;
  const bool drops_all = !data.split.empty() || request.subset == "auto";
  const bool drops_val = !data.val.empty() || data.folds || data.val_fraction == 0;
  for (Case& listed : listing.cases) {
    if (listing.subsets_yield && (drops_all || (drops_val && listed.subset == Subset::val))) {
      listed.subset.reset();
    }
  }
}

Listing list_study(Reader& reader, const StudyRequest& request,
                   const std::shared_ptr<const Table>& split) {
  const DataOptions& data = request.data;
  const auto list = [&](const Path& source, bool is_validation) {
    if (!std::filesystem::exists(source)) {
      throw InputError("{}: there is no such file or folder", source.string());
    }
    Listing listing = list_cases(reader, source, is_validation);
    if (!request.stored) {
      follow_split_column(listing);
    }
    return listing;
  };
  Listing listing = list(data.data, false);
  yield_subsets(listing, request);
  if (!data.val.empty()) {
    add_validation_data(listing, list(data.val, true), data, request.stored.has_value());
  }
  // A split may list patients beside its samples.
  if (split && (split->columns.size() > 2 || !split->warnings.empty())) {
    join_table(listing, split);
    listing.used_columns.insert(listing.used_columns.end(), {"split", "subset"});
  }
  join_case_table(listing, data);
  if (!request.stored) {
    follow_split_column(listing);
  }
  return listing;
}

Study begin_study(const std::shared_ptr<Reader>& reader, Listing listing,
                  const StudyRequest& request) {
  Study study(reader, request.cache_mb, {request.data.accept_truncated});
  study.cases = std::move(listing.cases);
  study.findings = std::move(listing.findings);
  study.used_columns = std::move(listing.used_columns);
  for (const Table* table : tables_of(study.cases)) {
    append(study.findings, table_findings(*table));
  }
  study.notes["exclude"] = exclusions_by_label(request.data.exclude, listing.label_columns);
  return study;
}

void apply_exclusions(Study& study, const StudyRequest& request) {
  const DataOptions& data = request.data;
  exclude_cases(study, data.exclude,
                request.stored           ? IdleExclusion::allowed
                : request.subset.empty() ? IdleExclusion::error
                                         : IdleExclusion::warning,
                data.data);
  const Json remembered = request.remembered.value("exclude", Json::array());
  if (data.exclude.empty() && std::ranges::all_of(remembered, &Json::is_string)) {
    exclude_cases(study, remembered, IdleExclusion::allowed, data.data);
  }
}

/// A row of `--split` may name a case that is excluded, or one whose file is gone.
void place_and_exclude(Study& study, const StudyRequest& request, const Table* split) {
  const DataOptions& data = request.data;
  if (request.stored) {
    follow_stored_split(study, *request.stored, data, data.split.empty(),
                        parse_subset(request.subset));
    study.part = request.subset;
  } else if (split != nullptr) {
    follow_split_file(study, split_of(*split), data);
  }
  apply_exclusions(study, request);
  if (!request.stored && !request.subset.empty()) {
    study.part = keep_subset(study.cases, request.subset, data.data);
  }
}

/// The model's group column holds for any table that has it.
DataOptions with_remembered_groups(const Study& study, const StudyRequest& request) {
  DataOptions data = request.data;
  const Json column = request.remembered.value("group_column", Json());
  if (data.group_column.empty() && data.group_pattern.empty() && data.guesses_groups &&
      column.is_string() && study.size() > 0 && study[0].cell(column.get<std::string>())) {
    data.group_column = column;
  }
  return data;
}

std::vector<Signature> signatures_of(const Study& study, std::vector<Thumbnail> thumbnails) {
  std::vector<Signature> signatures(study.cases.size());
  for (const std::int64_t index : study.all()) {
    const Case& one = study[index];
    signatures[index] = {one.content.value_or(0), one.turned_content,
                         std::move(thumbnails[one.serial])};
  }
  return signatures;
}

void group_cases(Study& study, const StudyRequest& request, std::vector<Thumbnail> thumbnails) {
  std::vector<Indices> together = audit_duplicates(
      study, signatures_of(study, std::move(thumbnails)), request.data.twins == "auto");
  const auto tie = [&](std::vector<Indices> sets) {
    std::ranges::move(sets, std::back_inserter(together));
  };
  tie(find_patients(study, with_remembered_groups(study, request), !request.stored));
  for (const auto field : {&Case::whole, &Case::name}) {
    std::vector<std::string> keys(study.cases.size());
    std::ranges::transform(study.cases, keys.begin(), field);
    tie(cases_by_key(keys));
  }
  const std::vector<std::int64_t> groups = merge_groups(study.size(), together);
  for (std::int64_t index = 0; index < study.size(); ++index) {
    study.cases[index].group = groups[index];
  }
}

}  // namespace

Study read_study(const std::shared_ptr<Reader>& reader, const StudyRequest& request) {
  const DataOptions& data = request.data;
  set_text_encoding(data.encoding);
  const bool reads_split =
      !data.split.empty() && (!request.stored || std::filesystem::exists(data.split));
  const std::shared_ptr<const Table> split =
      reads_split ? read_split_table(data.split, data.split_fold) : nullptr;
  const auto list = [&] { return list_study(*reader, request, split); };
  // A stored split tells by itself whether any of its samples are gone.
  Study study = begin_study(
      reader, list_and_count_the_rest(list, data.skip_unreadable || request.stored), request);
  place_and_exclude(study, request, split.get());

  const ReaderTraits traits = reader->traits();
  const bool images_optional = request.images_optional && traits.scores_without_images;
  for (Case& listed : study.cases) {
    if (images_optional && listed.fault && listed.fault->kind == FindingKind::missing) {
      listed.fault.reset();
    }
    listed.images.try_emplace(kMainImage);
  }
  study.drop_faulty_cases(data.skip_unreadable);
  const bool looks_for_near = traits.has_near_duplicates && data.twins != "exact";
  std::vector<Thumbnail> thumbnails = decode_cases(study, {.makes_thumbnails = looks_for_near,
                                                           .makes_turned_digests = !looks_for_near,
                                                           .images_optional = images_optional});
  study.drop_faulty_cases(data.skip_unreadable);
  drop_masks(study, request.stored.has_value());

  reader->read_labels(study);
  study.drop_faulty_cases(data.skip_unreadable);
  group_cases(study, request, std::move(thumbnails));
  return study;
}

Study read_inputs(const std::shared_ptr<Reader>& reader, const std::vector<Path>& inputs,
                  const StudyRequest& request) {
  set_text_encoding(request.data.encoding);
  const auto list = [&] { return reader->list_inputs(inputs); };
  Study study =
      begin_study(reader, list_and_count_the_rest(list, request.data.skip_unreadable), request);
  exclude_cases(study, request.data.exclude, IdleExclusion::warning, inputs.front());
  study.drop_faulty_cases(request.data.skip_unreadable);
  decode_cases(study, {});
  study.drop_faulty_cases(request.data.skip_unreadable);
  DataOptions data = with_remembered_groups(study, request);
  data.data = inputs.front();
  find_patients(study, data, false);
  return study;
}

}  // namespace fovea
