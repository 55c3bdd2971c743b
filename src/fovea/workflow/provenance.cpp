#include "fovea/workflow/provenance.h"

#include <algorithm>
#include <set>

#include "fovea/base/files/checksum.h"
#include "fovea/base/log/log.h"
#include "fovea/data/study/audit/input_profile.h"
#include "fovea/data/study/listing/exclusions.h"
#include "fovea/data/study/split/leaks.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

constexpr const char* kInputsNote = "inputs";
constexpr const char* kChosenOnNote = "chosen_on";

Json note_of(const Provenance& provenance, const char* key) {
  return provenance.notes.contains(key) ? provenance.notes[key] : Json();
}

void add_checksums(Provenance& provenance, const std::vector<std::uint64_t>& sorted) {
  std::vector<std::uint64_t> all;
  std::ranges::set_union(provenance.trained_on, sorted, std::back_inserter(all));
  provenance.trained_on = std::move(all);
}

std::set<std::string> chosen_on(const Provenance& provenance) {
  std::set<std::string> checksums;
  for (const Json& entry : note_of(provenance, kChosenOnNote)) {
    checksums.insert(entry.is_string() ? entry.get<std::string>() : "");
  }
  return checksums;
}

/// Format 1 kept every `--exclude`, patients too, and also in a model inside the model.
void forget_private_exclusions(Json& stored) {
  if (!stored.is_object()) {
    return;
  }
  if (stored.contains("exclude")) {
    stored["exclude"] = exclusions_by_label(
        stored["exclude"], stored.value("label_columns", std::vector<std::string>()));
  }
  for (Json& inner : stored) {
    forget_private_exclusions(inner);
  }
}

/// A model of format 1 has no checksums, but the run folder around it names its samples.
std::optional<Indices> cases_in_run(const Study& study, const ModelFile& model, const Path& data,
                                    Subset subset) {
  const Path folder = absolute_path(model.path).parent_path();
  const Path run = owning_run(folder);
  if (run.empty()) {
    return std::nullopt;
  }
  const Path trained = configured_data(run);
  const Path root = std::filesystem::is_directory(trained) ? trained : trained.parent_path();
  std::error_code absent;
  const bool is_same_data = std::filesystem::equivalent(trained, data, absent);
  std::set<std::string> names;
  for (const SplitTable::Row& row :
       parse_stored_split(read_file(folder / "split.csv"), folder / "split.csv").rows) {
    if (row.subset == subset) {
      names.insert(row.sample);
    }
  }
  Indices found = study.all();
  std::erase_if(found, [&](std::int64_t index) {
    const Case& one = study[index];
    return !(is_same_data && names.contains(one.name)) &&
           !names.contains(absolute_path(one.place()).lexically_relative(root).generic_string());
  });
  return found;
}

}  // namespace

Provenance provenance_of(const Fit& fit, const std::optional<ModelFile>& start,
                         bool chooses_on_validation) {
  const Study& study = fit.study;
  Provenance provenance{content_checksums(study, fit.training), study.notes};
  Indices seen_earlier = study.all();
  std::erase_if(seen_earlier, [&](std::int64_t index) { return !study[index].was_trained_on; });
  add_checksums(provenance, content_checksums(study, seen_earlier));
  add_checksums(provenance, study.upstream.trained_on);
  std::set<std::string> choosers = chosen_on(study.upstream);
  if (start) {
    add_checksums(provenance, start->info.provenance.trained_on);
    choosers.merge(chosen_on(start->info.provenance));
  }
  for (const std::uint64_t sum :
       content_checksums(study, chooses_on_validation ? fit.validation : Indices())) {
    choosers.insert(checksum_text(sum));
  }
  provenance.notes[kChosenOnNote] = choosers;
  provenance.notes[kInputsNote] = study.reader().traits().is_model_input
                                      ? input_profile(study, fit.training)
                                      : note_of(study.upstream, kInputsNote);
  return provenance;
}

ModelInfo joint_info(const std::vector<ModelFile>& models) {
  ModelInfo info = models.front().info;
  forget_private_exclusions(info.preprocessing);
  info.operating_point = nullptr;
  Provenance& joint = info.provenance;
  std::set<std::string> choosers;
  for (const ModelFile& model : models) {
    add_checksums(joint, model.info.provenance.trained_on);
    choosers.merge(chosen_on(model.info.provenance));
  }
  if (!choosers.empty()) {
    joint.notes[kChosenOnNote] = choosers;
  }
  return info;
}

Json remembered_reading(const ModelInfo& model) {
  // Format 1 has the same keys among the preprocessing.
  const Json& notes = model.provenance.notes.empty() ? model.preprocessing : model.provenance.notes;
  return notes.is_object() ? notes : Json::object();
}

void mark_seen_by(Study& study, const ModelFile& model, const Path& data) {
  const std::vector<std::uint64_t>& checksums = model.info.provenance.trained_on;
  mark_trained_on(study, checksums);
  if (!checksums.empty() || model.weights.empty() || model.info.task.empty()) {
    return;
  }
  const std::optional<Indices> seen = cases_in_run(study, model, data, Subset::train);
  if (!seen) {
    log_info(
        fmt::format("{} does not record what it was trained on, so no sample can be kept from it",
                    model.path.string()));
  }
  for (const std::int64_t index : seen.value_or(Indices())) {
    study.cases[index].was_trained_on = true;
  }
}

bool helped_to_choose(const Study& study, const Indices& indices, const ModelFile& model,
                      const Path& data) {
  if (model.info.provenance.trained_on.empty() && !model.weights.empty()) {
    // Format 1 always chose the best epoch.
    const Indices validation = cases_in_run(study, model, data, Subset::val).value_or(Indices());
    return std::ranges::any_of(
        indices, [&](std::int64_t index) { return std::ranges::binary_search(validation, index); });
  }
  const std::set<std::string> choosers = chosen_on(model.info.provenance);
  return std::ranges::any_of(indices, [&](std::int64_t index) {
    return choosers.contains(checksum_text(study[index].content.value_or(0)));
  });
}

Findings unlike_training(const Study& study, const Indices& indices, const ModelFile& model) {
  const Json profile = trained_inputs(model.info);
  return profile.is_null() || !study.reader().traits().is_model_input
             ? Findings()
             : unlike_profile(study, indices, profile, model.path.string());
}

Json trained_inputs(const ModelInfo& model) { return note_of(model.provenance, kInputsNote); }

}  // namespace fovea
