#include "fovea/tasks/classify/data/study.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/data/checks.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

void append_findings(Catalog& catalog, const std::vector<Finding>& findings) {
  catalog.findings.insert(catalog.findings.end(), findings.begin(), findings.end());
}

std::vector<std::string> record_names(const Catalog& catalog) {
  std::vector<std::string> names(catalog.records.size());
  std::ranges::transform(catalog.records, names.begin(), &Record::name);
  return names;
}

/// The same for every size that can be chosen by default, because a resumed run knows the size
/// before it reads the images, and must keep the pixels that the first start kept.
std::int64_t kept_side_for(std::int64_t input_side) {
  return input_side <= 512 ? 640 : input_side * 3 / 2;
}

Catalog located_catalog(const Path& data, const StudyRequest& request) {
  Catalog catalog = read_catalog(data, request.columns, request.remembered);
  locate_images(catalog, data, request.data.skip_unreadable ? Severity::warning : Severity::error);
  return catalog;
}

void add_validation_data(Catalog& catalog, const StudyRequest& request) {
  const Path& source = request.data.val;
  Catalog val = located_catalog(source, request);
  if (val.multi_label != catalog.multi_label) {
    throw InputError("{}: has {} per image, unlike {}", source.string(),
                     val.multi_label ? "several labels" : "one label", request.data.data.string());
  }
  if (std::ranges::count(catalog.records, Subset::val, &Record::subset) > 0) {
    throw InputError("--val: {} has a validation folder already", request.data.data.string());
  }
  const std::vector<std::string> listed = record_names(catalog);
  const std::set<std::string> taken(listed.begin(), listed.end());
  // split.csv must tell the two sets' samples apart.
  const bool clash = std::ranges::any_of(
      val.records, [&](const Record& record) { return taken.contains(record.name); });
  for (Record& record : val.records) {
    record.subset = Subset::val;
    record.name = clash ? "val:" + record.name : record.name;
    for (const std::string& label : catalog.declared_labels) {
      if (!val.declared_labels.empty() && std::ranges::count(val.declared_labels, label) == 0) {
        record.unknown_labels.push_back(label);
      }
    }
    catalog.records.push_back(std::move(record));
  }
  append_findings(catalog, val.findings);
}

void apply_split_file(Catalog& catalog, const StudyRequest& request) {
  const std::vector<std::optional<Subset>> subsets =
      read_split(request.data.split, record_names(catalog));
  for (std::size_t index = 0; index < subsets.size(); ++index) {
    catalog.records[index].subset = subsets[index];
  }
  const std::size_t left_out = std::erase_if(catalog.records, [&](const Record& record) {
    return !record.subset || (request.only && record.subset != request.only);
  });
  if (left_out > 0 && !request.only) {
    log_warning(fmt::format("{} does not list {} of the samples, which are left out",
                            request.data.split.string(), left_out));
  }
}

/// Neighbouring CT slices, and those of different heads, correlate as closely as copies do.
TwinSearch twin_search(const StudyRequest& request, const Catalog& catalog) {
  if (request.twins != "auto" || catalog.records.empty()) {
    return request.twins == "exact" ? TwinSearch::exact : TwinSearch::near;
  }
  const ImageAudit first = audit_images({catalog.records.front().file});
  const std::optional<DicomInfo>& header = first.facts.front().dicom;
  return header && header->modality == "CT" ? TwinSearch::exact : TwinSearch::near;
}

/// Thumbnails of one handwritten digit form such a crowd, and are not copies of each other.
void drop_look_alikes(std::vector<TwinPair>& twins, const Study& study) {
  const bool tiny = study.size() > 0 && study.images->facts(0).height < kTwinSide;
  const std::int64_t crowd = std::max<std::int64_t>(30, study.size() / (tiny ? 50 : 2));
  std::vector<TwinPair> near = twins;
  std::erase_if(near, [](const TwinPair& pair) { return pair.identical; });
  for (const std::vector<std::int64_t>& group : twin_groups(near)) {
    if (std::ssize(group) > crowd) {
      log_warning(fmt::format(
          "{} images all resemble each other, so only exact copies count as twins; --twins near "
          "keeps such images on one side of the split",
          group.size()));
      std::erase_if(twins, [](const TwinPair& pair) { return !pair.identical; });
      return;
    }
  }
}

/// Decodes the images and drops the unreadable. Gives the twins among the rest.
std::vector<TwinPair> look_at_images(Study& study, const StudyRequest& request) {
  std::vector<Record>& records = study.catalog.records;
  std::vector<Path> files(records.size());
  std::ranges::transform(records, files.begin(), &Record::file);
  ImageAudit audit = study.images->audit(
      std::move(files),
      {.read = {.accept_truncated = request.data.accept_truncated},
       .skip_unreadable = request.data.skip_unreadable,
       .twins = twin_search(request, study.catalog),
       .origin = [&](std::int64_t index) {
         return records[index].origin == records[index].file.string() ? "" : records[index].origin;
       }});
  append_findings(study.catalog, audit.findings);

  std::vector<std::int64_t> kept;
  std::vector<std::int64_t> new_index(records.size());
  std::vector<Record> readable;
  for (std::int64_t index = 0; index < std::ssize(records); ++index) {
    new_index[index] = std::ssize(kept);
    if (audit.facts[index].readable) {
      kept.push_back(index);
      readable.push_back(std::move(records[index]));
    }
  }
  records = std::move(readable);
  study.images->keep_only(std::move(kept));
  for (TwinPair& pair : audit.twins) {
    pair.first = new_index[pair.first];
    pair.second = new_index[pair.second];
  }
  if (request.twins == "auto") {
    drop_look_alikes(audit.twins, study);
  }
  return audit.twins;
}

/// Where the table names no patient, the DICOM header does, or at least the series.
void fill_in_patients(Study& study) {
  std::int64_t clips = 0;
  for (std::int64_t index = 0; index < study.size(); ++index) {
    Record& record = study.catalog.records[index];
    const DicomInfo header = study.images->facts(index).dicom.value_or(DicomInfo());
    for (const std::string& name : {header.patient, record.series, header.series}) {
      record.group = record.group.empty() ? name : record.group;
    }
    clips += study.images->facts(index).frames > 1 ? 1 : 0;
  }
  if (clips > 0) {
    log_warning(fmt::format("{} files have several frames, of which the first is used", clips));
  }
}

std::vector<std::vector<std::int64_t>> images_of_patients(const Catalog& catalog) {
  std::map<std::string, std::vector<std::int64_t>> by_name;
  for (std::int64_t index = 0; index < std::ssize(catalog.records); ++index) {
    if (!catalog.records[index].group.empty()) {
      by_name[catalog.records[index].group].push_back(index);
    }
  }
  std::vector<std::vector<std::int64_t>> patients;
  patients.reserve(by_name.size());
  for (auto& [name, indices] : by_name) {
    patients.push_back(std::move(indices));
  }
  return patients;
}

std::vector<Finding> findings_of_twins(const Catalog& catalog, const std::vector<TwinPair>& twins) {
  std::vector<std::string> labels;
  std::vector<Subset> subsets;
  for (const Record& record : catalog.records) {
    labels.push_back(record.labels.empty() ? "none" : join(sorted_names(record.labels), "+"));
    subsets.push_back(record.subset.value_or(Subset::train));
  }
  return twin_findings(twins, record_names(catalog), labels, subsets);
}

}  // namespace

Grouping Study::grouping(const std::vector<std::int64_t>& indices) const {
  Grouping result;
  for (const std::int64_t index : indices) {
    result.groups.push_back(groups[index]);
    result.patients.push_back(record(index).group);
  }
  return result;
}

std::vector<std::int64_t> Study::all() const {
  std::vector<std::int64_t> indices(size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Study read_study(const StudyRequest& request) {
  Study study{
      .catalog = located_catalog(request.data.data, request),
      .images = std::make_shared<ImageStore>(request.cache_mb, kept_side_for(request.input_side))};
  Catalog& catalog = study.catalog;
  if (!request.data.val.empty()) {
    add_validation_data(catalog, request);
  }
  if (!request.data.split.empty()) {
    apply_split_file(catalog, request);
  }
  study.classes = class_list(catalog, request.columns.classes);
  if (request.columns.classes.empty() &&
      sorted_names(study.classes) == sorted_names(request.remembered.classes)) {
    study.classes = request.remembered.classes;
  }
  match_labels(catalog, study.classes);

  const std::vector<TwinPair> twins = look_at_images(study, request);
  fill_in_patients(study);
  study.targets = encode_labels(catalog, study.classes);
  std::vector<std::vector<std::int64_t>> together = images_of_patients(catalog);
  append_findings(catalog, findings_of_twins(catalog, twins));
  append_findings(catalog, patient_leaks(catalog, together));
  std::ranges::move(twin_groups(twins), std::back_inserter(together));
  study.groups = merge_groups(study.size(), together);
  return study;
}

void declare_twin_option(OptionSet& options, std::string& twins) {
  options
      .add("twins", twins,
           "Whether nearly equal images count as copies; auto: yes, except in CT and in sets "
           "whose images all look alike")
      .choices({"auto", "near", "exact"});
}

}  // namespace fovea::classify
