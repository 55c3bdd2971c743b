#include "fovea/report/report_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "fovea/base/error.h"
#include "fovea/base/files/folder_lock.h"
#include "fovea/base/timer.h"
#include "fovea/report/event_file.h"
#include "fovea/report/table_files.h"

namespace fovea {
namespace {

/// A lock that is waited for only so long, as a suspended `fovea report` must not hold up a run.
/// Where the file system has no locks, or the folder is read-only, there is none.
class ReportLock {
 public:
  explicit ReportLock(const Path& run)
      : descriptor_(
            ::open((run / "report" / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    constexpr double kPatienceSeconds = 10;
    const Timer timer;
    while (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      if (timer.seconds() > kPatienceSeconds) {
        ::close(descriptor_);
        throw Error("{}: another process is writing the report", run.string());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  ReportLock(const ReportLock&) = delete;
  ReportLock& operator=(const ReportLock&) = delete;
  ~ReportLock() { ::close(descriptor_); }

 private:
  int descriptor_;
};

void write_if_changed(const Path& path, const std::string& content) {
  if (!std::filesystem::is_regular_file(path) || read_file(path) != content) {
    write_file(path, content);
  }
}

}  // namespace

RunRecord update_report(const Path& run, const std::optional<RunNews>& news) {
  require_folder_still_ours(run);
  // Not make_folder(), which would bring back a run folder that its user has removed.
  std::error_code ignored;
  std::filesystem::create_directory(run / "report", ignored);
  const ReportLock lock(run);
  RunRecord record = read_run_record(run, news);
  const FinishedPage page = run_page(record);
  write_page(page, report_path(run), run / "plots");
  if (record.stage == RunStage::finished) {
    write_tables(page, run);
  }
  for (const FitRecord& fit : record.fits) {
    update_event_file(run / "tensorboard" / fit.name, fit);
  }
  return record;
}

void write_page(const FinishedPage& page, const Path& file, const Path& plots_folder) {
  write_if_changed(file, page.html);
  for (const auto& [name, svg] : page.plots) {
    write_if_changed(plots_folder / name, svg);
  }
}

void write_tables(const FinishedPage& page, const Path& folder) {
  UniqueNames stems;
  for (const TextTable& table : page.tables) {
    const std::string stem = stems.claim(table_file_stem(table));
    // First, as it is what marks the other as Fovea's.
    write_if_changed(folder / "tables" / (stem + ".tex"), table_latex(table));
    write_if_changed(folder / "tables" / (stem + ".csv"), table_csv(table));
  }
}

}  // namespace fovea
