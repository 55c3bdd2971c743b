#include "fovea/workflow/predict/outputs.h"

#include <set>

#include "fovea/base/error.h"
#include "fovea/base/files/file_names.h"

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

Path table_beside(const Path& out, const std::string& what, const std::string& start,
                  bool overwrite) {
  Path path =
      out.parent_path() / fitting_file_name(out.stem().string(), fmt::format("_{}.csv", what));
  if (std::filesystem::exists(path) &&
      (!overwrite || !read_file_start(path, start.size()).starts_with(start))) {
    throw InputError("{}: the {} would replace this file; {}choose another --out", path.string(),
                     what, overwrite ? "" : "add --overwrite, or ");
  }
  return path;
}

}  // namespace fovea
