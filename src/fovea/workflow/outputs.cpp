#include "fovea/workflow/outputs.h"

#include <set>

namespace fovea {

std::vector<Path> input_files(const Study& study) {
  std::set<Path> files;
  for (const Case& one : study.cases) {
    for (const auto& [role, source] : one.images) {
      files.insert(source.path);
    }
  }
  for (const Table* table : tables_of(study.cases)) {
    files.insert(table->path);
  }
  files.erase(Path());
  return {files.begin(), files.end()};
}

std::unique_ptr<OutputFolder> open_output_folder(const Path& path, const Study& study,
                                                 OutputRules rules) {
  auto folder = std::make_unique<OutputFolder>(path, std::move(rules));
  folder->spare(input_files(study));
  return folder;
}

}  // namespace fovea
