#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "fovea/base/files/files.h"

namespace fovea {

struct ResolvedFile {
  /// Empty unless exactly one file fits.
  Path path;
  /// Then why, for the caller to put "file:line: " before: "no file 'a.png' in images".
  std::string problem;
};

/// Finds the file that a table's cell means. In order: the path as written, under the root; with
/// `\` as `/`; then the one file below the root whose path ends like the cell's, forgiving letter
/// case, a lost suffix (`ID_1a2b` for `ID_1a2b.dcm`), lost leading zeros and `7.0` for `7`.
/// A folder with DICOM files fits too, as one series.
/// The folders are listed once, when first needed. Not safe from several threads.
class FileResolver {
 public:
  explicit FileResolver(Path root);
  FileResolver(const FileResolver&) = delete;
  FileResolver& operator=(const FileResolver&) = delete;
  ~FileResolver();

  ResolvedFile resolve(std::string_view cell);

 private:
  class Index;

  Path root_;
  std::unique_ptr<Index> index_;
};

}  // namespace fovea
