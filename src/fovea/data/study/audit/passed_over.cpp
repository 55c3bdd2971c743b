#include "fovea/data/study/audit/passed_over.h"

#include <fmt/format.h>

#include <set>

#include "fovea/base/text/text.h"

namespace fovea {

Findings passed_over_findings(const Cases& cases) {
  Findings findings;
  std::set<std::string> messages;
  std::set<std::string> files_with_no_data;
  std::int64_t no_data = 0;
  for (const Case& listed : cases) {
    for (const auto& [role, source] : listed.images) {
      const std::string file = source.path.empty() ? listed.name : source.path.string();
      if (const std::int64_t values = no_data_count(source.facts); values > 0) {
        no_data += values;
        files_with_no_data.insert(file);
      }
      for (const std::string& part : source.facts.described.passed_over) {
        std::string message = fmt::format("{}: passed over: {}", file, part);
        if (messages.insert(message).second) {
          findings.push_back(
              {FindingKind::left_out, Severity::warning, std::move(message), {file}});
        }
      }
    }
  }
  if (no_data > 0) {
    const std::vector<std::string> files(files_with_no_data.begin(), files_with_no_data.end());
    findings.push_back(
        {FindingKind::left_out, Severity::warning,
         fmt::format("values marked as no data count in no range, loss or score: {} in {}", no_data,
                     join_first(files, 3)),
         files});
  }
  return findings;
}

}  // namespace fovea
