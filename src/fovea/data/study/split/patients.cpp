#include "fovea/data/study/split/patients.h"

#include <algorithm>
#include <regex>
#include <set>
#include <unordered_map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/io/dicom/dicom_settings.h"

namespace fovea {
namespace {

/// One for each case; empty where it has none.
using PatientKeys = std::vector<std::string>;

/// Those that stand for a person come first.
const std::vector<std::string> kPatientHeaders = {"PID",
                                                  "patient_id",
                                                  "patient",
                                                  "subject_id",
                                                  "subject",
                                                  "MRN",
                                                  "medical_record_number",
                                                  "patient_no",
                                                  "patient_nr",
                                                  "patient_number",
                                                  "patient_code",
                                                  "patient_name",
                                                  "pat_id",
                                                  "pt_id",
                                                  "subj_id",
                                                  "subj",
                                                  "participant_id",
                                                  "participant",
                                                  "person_id",
                                                  "donor_id",
                                                  "donor",
                                                  "animal_id",
                                                  "mouse_id",
                                                  "case_id",
                                                  "StudyInstanceUID",
                                                  "lesion_id",
                                                  "nodule_id",
                                                  "slide_id"};
const std::vector<std::string> kNobody = {
    "anon", "anonymous", "anonymized", "anonymised", "unknown", "none", "na", "n/a", "removed"};

bool names_anybody(const PatientKeys& keys) {
  return std::ranges::any_of(keys, [](const std::string& key) { return !key.empty(); });
}

/// A placeholder that all share is no patient.
PatientKeys unless_shared_by_all(PatientKeys keys) {
  const auto first = std::ranges::find_if(keys, [](const auto& key) { return !key.empty(); });
  const bool is_shared = keys.size() > 1 && std::ranges::all_of(keys, [&](const std::string& key) {
                           return first != keys.end() && key == *first;
                         });
  return is_shared ? PatientKeys(keys.size()) : keys;
}

PatientKeys keys_by(const Study& study, const std::function<std::string(const Case&)>& key_of) {
  PatientKeys keys(study.cases.size());
  std::ranges::transform(study.cases, keys.begin(), key_of);
  return keys;
}

PatientKeys column_keys(const Study& study, const std::string& column) {
  ColumnCells cells(column);
  return keys_by(study, [&](const Case& one) {
    const std::string cell = cells(one).value_or("");
    return is_missing(cell) ? "" : folded_text(label_text(cell));
  });
}

/// Sheets often give the id on a patient's first row only.
void report_blank_cells(Study& study, const std::string& column, bool was_asked_for) {
  ColumnCells cells(column);
  std::vector<std::string> blank;
  std::vector<std::string> files;
  std::vector<std::string> unlisted;
  for (const std::int64_t index : study.all()) {
    const std::optional<std::string> cell = cells(study[index]);
    if (cell && is_missing(*cell)) {
      blank.push_back(cells.origin());
      files.push_back(study[index].name);
    } else if (!cell && was_asked_for) {
      unlisted.push_back(study[index].name);
    }
  }
  if (!blank.empty()) {
    study.findings.push_back(
        {FindingKind::bad_label, Severity::error,
         fmt::format(
             "{}: the group column '{}' is blank in {} rows; write the id on every row of a "
             "patient, or {}",
             join_first(blank, 10), column, blank.size(),
             was_asked_for ? "leave those rows out with --exclude" : "pass --no-groups"),
         files});
  }
  if (!unlisted.empty()) {
    study.findings.push_back(
        {FindingKind::bad_label, Severity::error,
         fmt::format("{}: no table gives these {} samples a '{}'; list them all in a --case-table",
                     join_first(unlisted, 5), unlisted.size(), column),
         unlisted});
  }
}

/// Folders above the data say nothing about a case.
std::string path_below_data(const Case& one, const DataOptions& data) {
  const bool is_of_val = one.name.starts_with(kValidationMark);
  const Path source = absolute_path(is_of_val ? data.val : data.data);
  const Path below = absolute_path(one.place())
                         .lexically_relative(
                             std::filesystem::is_directory(source) ? source : source.parent_path());
  const bool has_own_file = !one.file().empty() && !one.images.at(kMainImage).row;
  return has_own_file && !below.empty() && *below.begin() != ".."
             ? below.generic_string()
             : without_validation_mark(one.name);
}

std::string first_match(const std::regex& pattern, const std::string& text) {
  std::smatch match;
  if (!std::regex_search(text, match, pattern)) {
    return "";
  }
  return match.size() > 1 && match[1].matched ? match[1] : match[0];
}

PatientKeys pattern_keys(Study& study, const DataOptions& data, bool is_strict) {
  std::regex pattern;
  try {
    pattern = data.group_pattern;
  } catch (const std::regex_error& fault) {
    throw InputError("--group-pattern: '{}' is no regular expression ({})", data.group_pattern,
                     fault.what());
  }
  std::vector<std::string> unmatched;
  PatientKeys keys = keys_by(study, [&](const Case& one) {
    std::string key = first_match(pattern, path_below_data(one, data));
    key = key.empty() ? first_match(pattern, absolute_path(one.place()).string()) : key;
    if (key.empty()) {
      unmatched.push_back(one.name);
    }
    return key;
  });
  if (is_strict && !unmatched.empty()) {
    study.findings.push_back(
        {FindingKind::bad_label, Severity::error,
         fmt::format("{}: --group-pattern {} finds no patient in {} paths; make it fit them all",
                     join_first(unmatched, 5), shell_quoted(data.group_pattern), unmatched.size()),
         unmatched});
  }
  return keys;
}

std::string patient_in_path(const std::string& path) {
  static const std::regex part(
      "(?:^|[^a-z0-9])(sub-[a-z]*[0-9][a-z0-9]*|(?:patient|subject|participant|subj|sub|pat)[-_ "
      "]?[0-9]+)");
  const std::string lower = lowercase(path);
  const bool may_have_one = std::ranges::any_of(
      std::array{"sub", "pat", "partic"},
      [&](const char* start) { return lower.find(start) != std::string::npos; });
  std::string key = may_have_one ? first_match(part, lower) : "";
  std::erase_if(key, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
  return key;
}

std::string dicom_patient(const Case& one) {
  static const std::set<std::string> nobody = [] {
    std::set<std::string> hashes;
    for (std::string word : kNobody) {
      // As it is, with a capital, and in capitals.
      hashes.insert(patient_hash(word));
      for (char& letter : word) {
        letter = static_cast<char>(std::toupper(letter));
        hashes.insert(patient_hash(word));
      }
    }
    return hashes;
  }();
  const std::optional<DicomInfo>& header = one.facts().dicom;
  return header && !nobody.contains(header->patient) ? header->patient : "";
}

std::vector<std::string> group_columns(const Study& study, const DataOptions& data) {
  const std::vector<const Table*> tables = tables_of(study.cases);
  const auto is_there = [&](const std::string& column) {
    return std::ranges::any_of(
        tables, [&](const Table* table) { return table->find_column(column).has_value(); });
  };
  if (!data.group_column.empty()) {
    if (tables.empty()) {
      throw InputError(
          "{}: --group-column {} needs a table; give one as DATA or as --case-table, or use "
          "--group-pattern",
          data.data.string(), shell_quoted(data.group_column));
    }
    if (!is_there(data.group_column)) {
      tables.front()->column(data.group_column);
    }
    return {data.group_column};
  }
  std::vector<std::string> columns;
  for (const std::string& header : kPatientHeaders) {
    if (data.guesses_groups && data.group_pattern.empty() && is_there(header) &&
        !is_among_columns(study.used_columns, header) &&
        names_anybody(unless_shared_by_all(column_keys(study, header)))) {
      const Table& table = **std::ranges::find_if(
          tables, [&](const Table* one) { return one->find_column(header).has_value(); });
      columns.push_back(table.columns[table.column(header)]);
    }
  }
  return columns;
}

bool looks_like_ids(const std::string& column, const std::vector<std::string>& values) {
  static const std::set<std::string> id_words = {
      "id",   "uid",  "no",   "nr",    "number",   "code",    "patient", "subject",  "study",
      "exam", "case", "scan", "slide", "specimen", "session", "visit",   "accession"};
  const std::vector<std::string> words = words_of(column);
  const bool by_header = !words.empty() && id_words.contains(words.back());
  // "P012", but not "4a" or "12 mm".
  const bool by_values = std::ranges::all_of(values, [](const std::string& value) {
    return value.size() > 2 && std::isalpha(static_cast<unsigned char>(value.front())) != 0 &&
           std::isdigit(static_cast<unsigned char>(value.back())) != 0;
  });
  return values.size() >= (by_header ? 3 : 8) && (by_header || by_values);
}

}  // namespace

std::vector<Indices> cases_by_key(const std::vector<std::string>& keys) {
  std::unordered_map<std::string_view, std::size_t> numbers;
  std::vector<Indices> sets;
  for (std::int64_t index = 0; index < std::ssize(keys); ++index) {
    if (!keys[index].empty()) {
      const auto [entry, is_new] = numbers.try_emplace(keys[index], sets.size());
      (is_new ? sets.emplace_back() : sets[entry->second]).push_back(index);
    }
  }
  return sets;
}

std::vector<Indices> find_patients(Study& study, const DataOptions& data, bool is_strict) {
  if (!data.group_column.empty() && !data.group_pattern.empty()) {
    throw InputError("--group-column and --group-pattern exclude each other");
  }
  PatientKeys patients(study.cases.size());
  std::vector<std::string> sources;
  std::vector<Indices> together;
  // A later source speaks only for cases that still have no patient. It ties those to all that it
  // gives the same name, so that a `--val` folder is held against a table's DICOM files.
  const auto take = [&](const std::string& source, const PatientKeys& keys, bool ties_all) {
    bool is_used = false;
    for (const Indices& set : cases_by_key(unless_shared_by_all(keys))) {
      bool is_needed = ties_all;
      for (const std::int64_t index : set) {
        is_needed = is_needed || patients[index].empty();
        patients[index] = patients[index].empty() ? keys[index] : patients[index];
      }
      if (is_needed) {
        together.push_back(set);
        is_used = true;
      }
    }
    if (is_used) {
      sources.push_back(source);
    }
  };
  const auto lacks_patients = [&] { return std::ranges::count(patients, "") > 0; };

  const std::vector<std::string> columns =
      study.size() > 0 ? group_columns(study, data) : std::vector<std::string>();
  for (const std::string& column : columns) {
    take(fmt::format("the column '{}'", column), column_keys(study, column), true);
    study.used_columns.push_back(column);
  }
  if (!columns.empty()) {
    study.notes["group_column"] = columns.front();
    if (is_strict) {
      report_blank_cells(study, columns.front(), !data.group_column.empty());
    }
  }
  if (!data.group_pattern.empty()) {
    take("--group-pattern", pattern_keys(study, data, is_strict), true);
  }
  const std::vector<std::pair<const char*, std::function<std::string(const Case&)>>> guesses = {
      {"the patients that the data name", [](const Case& one) { return one.patient; }},
      {"the DICOM patient", dicom_patient},
      {"the patient in each path",
       [&](const Case& one) { return patient_in_path(path_below_data(one, data)); }},
      {"the DICOM series",
       [](const Case& one) { return one.facts().dicom.value_or(DicomInfo()).series; }}};
  for (const auto& [source, key_of] : guesses) {
    if (data.guesses_groups && lacks_patients()) {
      take(source, keys_by(study, key_of), false);
    }
  }
  for (std::int64_t index = 0; index < study.size(); ++index) {
    study.cases[index].patient = patients[index];
  }
  study.grouped_by = join(sources, " and ");
  return together;
}

Findings crossing_id_columns(const Study& study,
                             const std::vector<std::optional<Subset>>& subsets) {
  Findings findings;
  std::vector<std::string> seen = study.used_columns;
  for (const Table* table : tables_of(study.cases)) {
    for (const std::string& column : table->columns) {
      if (column.empty() || is_among_columns(seen, column) ||
          std::ranges::count(table->columns, column_key(column), column_key) > 1) {
        continue;
      }
      seen.push_back(column);
      const PatientKeys keys = column_keys(study, column);
      std::vector<std::string> values;
      std::vector<std::string> crossing;
      for (const Indices& set : cases_by_key(keys)) {
        values.push_back(keys[set.front()]);
        std::set<std::optional<Subset>> sides;
        for (const std::int64_t index : set) {
          sides.insert(subsets[index]);
        }
        sides.erase(std::nullopt);
        if (sides.size() > 1) {
          crossing.push_back(study[set.front()].name);
        }
      }
      if (!crossing.empty() && looks_like_ids(column, values)) {
        findings.push_back(
            {FindingKind::split_leak, Severity::warning,
             fmt::format("{}: the column '{}' looks like ids, and {} of its {} values lie on both "
                         "sides of the split; if it names patients, pass --group-column {}",
                         table->path.string(), column, crossing.size(), values.size(),
                         shell_quoted(column)),
             crossing});
      }
    }
  }
  return findings;
}

}  // namespace fovea
