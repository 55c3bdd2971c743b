#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/data/study/image_audit.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/classify/model/classifier.h"

namespace fovea::classify {
namespace {

bool is_table_input(const Path& input) {
  const std::set<std::string> suffixes = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls"};
  return std::filesystem::is_regular_file(input) &&
         suffixes.contains(lowercase(input.extension().string())) && !has_image_content(input);
}

Catalog listed_inputs(const PredictRequest& request, const CatalogOptions& columns,
                      const CatalogOptions& remembered) {
  Catalog all;
  std::set<Path> seen;
  for (const Path& input : request.inputs) {
    if (is_table_input(input)) {
      Catalog table = read_unlabelled_table(input, columns, remembered);
      locate_images(table, input,
                    request.data.skip_unreadable ? Severity::warning : Severity::error);
      std::ranges::move(table.records, std::back_inserter(all.records));
      std::ranges::move(table.findings, std::back_inserter(all.findings));
      continue;
    }
    for (const Path& file : collect_images({input})) {
      if (seen.insert(absolute_path(file)).second) {
        all.records.push_back({.name = file.string(), .file = file, .origin = file.string()});
      }
    }
  }
  return all;
}

}  // namespace

Inputs find_inputs(const PredictRequest& request, const CatalogOptions& columns,
                   const CatalogOptions& remembered) {
  Catalog listed = listed_inputs(request, columns, remembered);
  std::vector<Path> files(listed.records.size());
  std::ranges::transform(listed.records, files.begin(), &Record::file);
  const ImageAudit audit =
      audit_images(files, {.read = {.accept_truncated = request.data.accept_truncated},
                           .skip_unreadable = request.data.skip_unreadable,
                           .twins = TwinSearch::exact});
  std::ranges::copy(audit.findings, std::back_inserter(listed.findings));
  require_no_errors(listed.findings);
  for (const std::string& line : summarize_warnings(listed.findings)) {
    log_warning(line);
  }

  Inputs inputs;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (audit.facts[index].readable) {
      inputs.records.push_back(std::move(listed.records[index]));
      inputs.headers.push_back(audit.facts[index].dicom);
    }
  }
  if (inputs.records.empty()) {
    throw InputError("{}: there is no image to predict", request.inputs.front().string());
  }
  return inputs;
}

}  // namespace fovea::classify
