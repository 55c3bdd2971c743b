#include "fovea/io/passed_over.h"

#include <algorithm>
#include <array>
#include <utility>

#include "fovea/base/text/text.h"

namespace fovea {
namespace {

thread_local PassedOver* newest_passed_over = nullptr;

}  // namespace

PassedOver::PassedOver() : outer_(std::exchange(newest_passed_over, this)) {}

PassedOver::~PassedOver() { newest_passed_over = outer_; }

PassedOver* PassedOver::current() { return newest_passed_over; }

bool is_companion_file(const Path& file) {
  static const std::set<std::string> suffixes = {
      // Labels, tables and settings.
      ".txt", ".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".geojson",
      ".xml", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".names", ".cache",
      // Notes, checksums, scripts and weights.
      ".md", ".rst", ".pdf", ".doc", ".docx", ".htm", ".html", ".bib", ".cff", ".log", ".md5",
      ".sha1", ".sha256", ".py", ".ipynb", ".sh", ".m", ".r", ".safetensors", ".pt", ".pth",
      // Sidecars of maps, photographs, diffusion scans and OME sets.
      ".tfw", ".tifw", ".pgw", ".jgw", ".wld", ".prj", ".aux", ".ovr", ".msk", ".xmp", ".bval",
      ".bvec", ".ome"};
  constexpr std::array<std::string_view, 12> starts = {
      "readme",  "license", "licence",  "copying", "citation",  "changes",
      "authors", "version", "lockfile", "md5sum",  "sha256sum", "dicomdir"};
  const std::string name = lowercase(file.filename().native());
  return suffixes.contains(lowercase(file.extension().native())) ||
         (!file.has_extension() &&
          std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); }));
}

}  // namespace fovea
