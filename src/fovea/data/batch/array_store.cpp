#include "fovea/data/batch/array_store.h"

#include <ATen/ATen.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "fovea/base/environment.h"
#include "fovea/base/error.h"

namespace fovea {
namespace {

[[noreturn]] void fail_to_store(const Path& folder) {
  throw Error(
      "{}: cannot keep the prepared cases that exceed --cache-mb here: {}; set TMPDIR to a folder "
      "with room for them",
      folder.string(), std::generic_category().message(errno));
}

/// `call` is pread or pwrite.
template <typename Call>
bool transfer_all(const Call& call, int file, char* bytes, std::int64_t count, std::int64_t at) {
  while (count > 0) {
    const std::int64_t done = call(file, bytes, count, at);
    if (done == 0 || (done < 0 && errno != EINTR)) {
      return false;
    }
    const std::int64_t step = std::max<std::int64_t>(done, 0);
    bytes += step;
    count -= step;
    at += step;
  }
  return true;
}

std::unique_ptr<Descriptor> open_nameless_file(const Path& folder) {
  std::string name = (folder / "fovea-XXXXXX").string();
  const int made = mkstemp(name.data());
  if (made < 0) {
    fail_to_store(folder);
  }
  auto file = std::make_unique<Descriptor>(name, O_RDWR);
  close(made);
  unlink(name.c_str());
  return file;
}

}  // namespace

ArrayStore::Entry ArrayStore::put(const at::Tensor& array) {
  const at::Tensor dense = array.contiguous();
  const auto bytes = static_cast<std::int64_t>(dense.nbytes());
  std::unique_lock lock(mutex_);
  if (bytes <= room_bytes_) {
    room_bytes_ -= bytes;
    // A view would keep all of its source alive.
    return {dense.storage().nbytes() > dense.nbytes() ? dense.clone() : dense};
  }
  if (file_ == nullptr) {
    // Not /tmp, which is often in memory.
    folder_ = environment_text("TMPDIR").value_or("/var/tmp");
    file_ = open_nameless_file(folder_);
  }
  const std::int64_t offset = std::exchange(file_bytes_, file_bytes_ + bytes);
  lock.unlock();
  if (!transfer_all(pwrite, file_->get(), static_cast<char*>(dense.data_ptr()), bytes, offset)) {
    fail_to_store(folder_);
  }
  return {at::empty(dense.sizes(), dense.options().device(at::kMeta)), offset};
}

at::Tensor ArrayStore::part(const Entry& entry, const VoxelBox& box) const {
  const Index3 sizes = box.sizes();
  at::Tensor result =
      at::zeros({sizes[0], sizes[1], sizes[2], entry.array.size(3)}, entry.array.scalar_type());
  const VoxelBox inside = box.within(sizes_of(entry.array));
  if (voxel_count(inside.sizes()) > 0) {
    VoxelBox place;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      place.begin[axis] = inside.begin[axis] - box.begin[axis];
      place.end[axis] = inside.end[axis] - box.begin[axis];
    }
    place.of(result).copy_(entry.array.is_meta() ? read_part(entry, inside)
                                                 : inside.of(entry.array));
  }
  return result;
}

at::Tensor ArrayStore::read_part(const Entry& entry, const VoxelBox& box) const {
  // Up to this length, whole rows in one read cost less than a read for each.
  constexpr std::int64_t kShortRowBytes = 16 << 10;
  const at::Tensor& array = entry.array;
  const std::int64_t voxel_bytes = array.size(3) * array.element_size();
  const bool reads_whole_rows = array.size(2) * voxel_bytes <= kShortRowBytes;
  const auto [depth, height, wanted] = box.sizes();
  const std::int64_t width = reads_whole_rows ? array.size(2) : wanted;
  const std::int64_t left = reads_whole_rows ? 0 : box.begin[2];
  const std::int64_t rows = reads_whole_rows ? height : 1;
  const at::Tensor values = at::empty({depth, height, width, array.size(3)}, array.scalar_type());
  auto* next = static_cast<char*>(values.data_ptr());
  for (std::int64_t z = box.begin[0]; z < box.end[0]; ++z) {
    for (std::int64_t y = box.begin[1]; y < box.end[1]; y += rows) {
      const std::int64_t voxel = (((z * array.size(1)) + y) * array.size(2)) + left;
      const std::int64_t bytes = rows * width * voxel_bytes;
      if (!transfer_all(pread, file_->get(), next, bytes, entry.offset + (voxel * voxel_bytes))) {
        fail_to_store(folder_);
      }
      next += bytes;
    }
  }
  return values.narrow(2, box.begin[2] - left, wanted);
}

}  // namespace fovea
