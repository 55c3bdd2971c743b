#include "fovea/tasks/diffusion/sampling/journal.h"

#include <ATen/ATen.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea::diffusion {
namespace {

constexpr const char* kJournalFormat = "fovea-samples-journal 1 ";

std::string journal_line(const Json& job) { return kJournalFormat + json_text(job) + "\n"; }

}  // namespace

bool is_journal_of(const Path& path, const Json& job) {
  const std::string line = journal_line(job);
  return std::filesystem::is_regular_file(path) && read_file_start(path, line.size()) == line;
}

SampleJournal::SampleJournal(const Path& path, const Json& job, std::vector<std::int64_t> shape,
                             bool overwrite)
    : path_(absolute_path(path)), first_line_(journal_line(job)), shape_(std::move(shape)) {
  make_folder(path_.parent_path());
  descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    fail_to_write(path_);
  }
  try {
    take_over(overwrite);
  } catch (...) {
    ::close(descriptor_);
    throw;
  }
}

SampleJournal::~SampleJournal() { ::close(descriptor_); }

void SampleJournal::take_over(bool overwrite) {
  // A file system without locks fails with another error, and goes unguarded.
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("{}: another process is writing it; give each shard its own --out",
                     path_.string());
  }
  const std::string start = read_file_start(path_, first_line_.size());
  if (start == first_line_) {
    const at::Tensor values = at::empty(shape_, at::kFloat);
    while (read_into(size_, values)) {
      ++size_;
    }
    std::filesystem::resize_file(path_, offset_of(size_));
    return;
  }
  // A kill may have cut the first line short.
  if (!first_line_.starts_with(start) && !overwrite) {
    throw InputError(
        "{}: it holds unfinished samples from another model, input or setting; repeat that "
        "command, or start afresh with --overwrite",
        path_.string());
  }
  std::filesystem::resize_file(path_, 0);
  append_to_file(path_, first_line_, true);
}

std::int64_t SampleJournal::offset_of(std::int64_t sample) const {
  const std::size_t record =
      (c10::multiply_integers(shape_) * sizeof(float)) + sizeof(std::uint64_t);
  return std::ssize(first_line_) + (sample * static_cast<std::int64_t>(record));
}

bool SampleJournal::read_into(std::int64_t sample, const at::Tensor& values) const {
  const auto length = static_cast<ssize_t>(values.nbytes());
  std::uint64_t stored = 0;
  return ::pread(descriptor_, values.data_ptr(), values.nbytes(), offset_of(sample)) == length &&
         ::pread(descriptor_, &stored, sizeof stored, offset_of(sample) + length) ==
             sizeof stored &&
         stored == checksum(tensor_bytes(values), sample);
}

void SampleJournal::append(const at::Tensor& samples) {
  std::string records;
  for (const at::Tensor& values : samples.contiguous().unbind()) {
    const std::uint64_t sum = checksum(tensor_bytes(values), size_++);
    records.append(tensor_bytes(values));
    records.append(reinterpret_cast<const char*>(&sum), sizeof sum);
  }
  append_to_file(path_, records, true);
}

at::Tensor SampleJournal::read(std::int64_t first, std::int64_t count) const {
  std::vector<std::int64_t> shape = shape_;
  shape.insert(shape.begin(), count);
  at::Tensor samples = at::empty(shape, at::kFloat);
  for (std::int64_t index = 0; index < count; ++index) {
    if (!read_into(first + index, samples[index])) {
      throw Error("{}: sample {} is damaged; the same command draws it again", path_.string(),
                  first + index);
    }
  }
  return samples;
}

}  // namespace fovea::diffusion
