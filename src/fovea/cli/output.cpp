#include "fovea/cli/output.h"

#include <algorithm>
#include <array>

#include "fovea/base/error.h"
#include "fovea/base/files/output_path.h"
#include "fovea/train/run_folder.h"

namespace fovea {
namespace {

/// Commands read these whenever the run is their MODEL, and nothing can make them again.
void require_no_run_record(const Path& file) {
  constexpr std::array records = {"config.toml", "split.csv", "data.json", "result.json",
                                  "history.csv", "steps.csv", "log.txt"};
  if (std::ranges::count(records, file.filename()) > 0 && is_run_folder(file.parent_path())) {
    throw InputError("{}: this is one of a run's own records; choose another --out", file.string());
  }
}

}  // namespace

Output::Output(OptionSet& options, const std::string& placeholder, const std::string& help,
               const std::string& flag) {
  options.add(flag, path_, help).placeholder(placeholder).common();
  options.add("overwrite", overwrite_, "Replace what is there");
}

void Output::require_new() const {
  require_new_output(path_, overwrite_);
  // Refuses a folder.
  write_target(path_);
  require_writable_output(path_, overwrite_);
}

void require_other_file(const Path& out, const Path& input) {
  std::error_code absent;
  if (std::filesystem::equivalent(out, input, absent)) {
    throw InputError("{}: this is an input, and inputs are never written to; choose another --out",
                     out.string());
  }
}

void require_new_output(const Path& out, bool overwrite) {
  if (out.empty()) {
    throw InputError("--out is missing");
  }
  if (std::error_code ignored; !std::filesystem::is_directory(out, ignored)) {
    require_no_run_record(write_target(out));
  }
  if (!is_free_folder(out) && !overwrite) {
    throw InputError("{}: this already exists; choose another --out, or add --overwrite",
                     out.string());
  }
}

void require_writable_output(const Path& out, bool overwrite) {
  require_writable(out);
  if (!overwrite && !std::filesystem::exists(out)) {
    forbid_replacing(out);
  }
}

}  // namespace fovea
