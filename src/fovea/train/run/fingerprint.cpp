#include "fovea/train/run/fingerprint.h"

#include <nlohmann/json.hpp>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/escapes.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

// Sorted keys, as there may be millions of sources.
using FingerprintJson = nlohmann::json;

constexpr int kFingerprintVersion = 1;

std::string fingerprint_text(const DataPrint& data, bool escapes_names = true) {
  FingerprintJson sources = FingerprintJson::object();
  for (const auto& [name, sum] : data.sources) {
    sources[escapes_names ? escaped_utf8(name) : name] = checksum_text(sum);
  }
  const FingerprintJson all = {{"format", kFingerprintVersion},
                               {"training samples", data.training},
                               {"validation samples", data.validation},
                               {"sources", sources}};
  return all.dump(1, ' ', false, FingerprintJson::error_handler_t::replace) + '\n';
}

std::string describe_data_changes(const FingerprintJson& before, const FingerprintJson& now,
                                  bool is_partial = false) {
  std::map<std::string, std::vector<std::string>> changes;
  const FingerprintJson& old_sources = before.at("sources");
  const FingerprintJson& new_sources = now.at("sources");
  for (const auto& item : old_sources.items()) {
    const auto found = new_sources.find(item.key());
    if (found == new_sources.end() ? !is_partial : *found != item.value()) {
      changes[found == new_sources.end() ? "removed" : "changed"].push_back(item.key());
    }
  }
  for (const auto& item : new_sources.items()) {
    if (!old_sources.contains(item.key())) {
      changes["added"].push_back(item.key());
    }
  }
  std::string text;
  for (const auto& [kind, names] : changes) {
    text += fmt::format("\n  {} ({}): {}", kind, names.size(), join_first(names, 10));
  }
  for (const char* count : {"training samples", "validation samples"}) {
    if (before.at(count) != now.at(count)) {
      text += fmt::format("\n  {}: {} then, {} now", count, before.at(count).dump(),
                          now.at(count).dump());
    }
  }
  return text;
}

}  // namespace

DataPrint data_print(const Task& task) {
  const Dataset* validation = task.validation_data();
  return {.training = task.training_data().size(),
          .validation = validation != nullptr ? validation->size() : 0,
          .sources = task.fingerprint()};
}

void require_same_data(const DataPrint& data, const Path& run) {
  const Path path = run / "data.json";
  const std::string now = fingerprint_text(data);
  if (!std::filesystem::exists(path)) {
    write_file(path, now);
    return;
  }
  std::string changes;
  try {
    const FingerprintJson before = FingerprintJson::parse(read_file(path));
    if (before.at("format") != kFingerprintVersion) {
      throw InputError("{}: format version {} is from a newer Fovea", path.string(),
                       before.at("format").dump());
    }
    changes = describe_data_changes(before, FingerprintJson::parse(now), data.is_partial);
    // 0.1.0 wrote U+FFFD for the bytes of a name that are not UTF-8.
    if (!changes.empty() && before.dump().find("\uFFFD") != std::string::npos) {
      changes = describe_data_changes(before, FingerprintJson::parse(fingerprint_text(data, false)),
                                      data.is_partial);
    }
  } catch (const FingerprintJson::exception& failure) {
    throw InputError("{}: the file is damaged ({}); delete it to resume without comparing the data",
                     path.string(), failure.what());
  }
  if (!changes.empty()) {
    throw InputError(
        "{}: the data have changed since the run began:{}\nPut them back to resume, or start a new "
        "run from this one with --init",
        run.string(), changes);
  }
}

std::vector<std::string> changed_sources(const std::map<std::string, std::uint64_t>& sources,
                                         const Path& run) {
  const Path path = run / "data.json";
  const FingerprintJson before =
      FingerprintJson::parse(std::filesystem::exists(path) ? read_file(path) : "", nullptr, false);
  if (!before.contains("sources")) {
    return {};
  }
  // By way of its text, in which names are spelt as in the file.
  const FingerprintJson now = FingerprintJson::parse(fingerprint_text({.sources = sources}));
  std::vector<std::string> changed;
  for (const auto& item : now.at("sources").items()) {
    const auto found = before.at("sources").find(item.key());
    if (found != before.at("sources").end() && *found != item.value()) {
      changed.push_back(item.key());
    }
  }
  return changed;
}

void require_same_data_everywhere(const DataPrint& data) {
  if (process_count() == 1) {
    return;
  }
  const std::string own = fingerprint_text(data);
  if (const std::string first = from_first_process(own); first != own) {
    throw InputError(
        "its data are not those of rank 0; from there to here:{}",
        describe_data_changes(FingerprintJson::parse(first), FingerprintJson::parse(own)));
  }
  wait_for_all_processes();
}

}  // namespace fovea
