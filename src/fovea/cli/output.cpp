#include "fovea/cli/output.h"

#include "fovea/base/error.h"

namespace fovea {

Output::Output(OptionSet& options, const std::string& placeholder, const std::string& help,
               const std::string& flag) {
  options.add(flag, path_, help).placeholder(placeholder).common();
  options.add("overwrite", overwrite_, "Replace what is there");
}

void Output::require_new() const { require_new_output(path_, overwrite_); }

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
  if (!is_free_folder(out) && !overwrite) {
    throw InputError("{}: this already exists; choose another --out, or add --overwrite",
                     out.string());
  }
}

}  // namespace fovea
