#include "fovea/io/volume/voxel_stream.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::size_t kPackedChunkBytes = 1 << 16;
constexpr std::string_view kGzipMark = "\x1f\x8b";

std::shared_ptr<z_stream> new_zlib_stream(int (*end)(z_streamp)) {
  return {new z_stream{}, [end](z_stream* stream) {
            end(stream);
            delete stream;
          }};
}

/// For gzip and zlib streams alike.
std::shared_ptr<z_stream> new_unpacker() {
  std::shared_ptr<z_stream> stream = new_zlib_stream(inflateEnd);
  if (inflateInit2(stream.get(), MAX_WBITS + 32) != Z_OK) {
    throw std::bad_alloc();
  }
  return stream;
}

void set_zlib_input(z_stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
}

void set_zlib_output(z_stream& stream, std::span<char> bytes) {
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = bytes.size();
}

std::int64_t bytes_to_end(std::FILE* file) {
  const off_t here = ftello(file);
  fseeko(file, 0, SEEK_END);
  const off_t end = ftello(file);
  fseeko(file, here, SEEK_SET);
  return std::max<std::int64_t>(end - here, 0);
}

}  // namespace

VoxelStream::VoxelStream(const Path& file, const VoxelStart& start, std::int64_t needed)
    : file_(open_stream(file)), needed_(needed) {
  if (start.bytes < kVoxelsAtEnd) {
    throw InputError("the header contradicts itself: the voxels start at byte {}", start.bytes);
  }
  fseeko(file_.get(), start.file_bytes, SEEK_SET);
  for (std::int64_t lines = 0; lines < start.lines && std::feof(file_.get()) == 0;) {
    lines += std::getc(file_.get()) == '\n' ? 1 : 0;
  }
  const std::int64_t stored = bytes_to_end(file_.get());
  if (start.coding == VoxelCoding::deflated) {
    if (start.bytes == kVoxelsAtEnd) {
      throw InputError("unsupported: compressed voxels that are found from the file's end");
    }
    require_plausible_size(static_cast<double>(needed) + static_cast<double>(start.bytes),
                           static_cast<double>(stored), kBestDeflateRatio);
    unpacker_ = new_unpacker();
    packed_.resize(kPackedChunkBytes);
    pass_over(start.bytes);
    return;
  }
  const std::int64_t skipped = std::clamp<std::int64_t>(
      start.bytes == kVoxelsAtEnd ? stored - needed : start.bytes, 0, stored);
  if (start.coding == VoxelCoding::text) {
    require_plausible_size(static_cast<double>(needed), static_cast<double>(stored - skipped),
                           sizeof(double));
  } else if (stored - skipped < needed) {
    refuse_as_short(stored - skipped);
  }
  fseeko(file_.get(), skipped, SEEK_CUR);
}

void VoxelStream::refuse_as_short(std::int64_t found) const {
  throw InputError("truncated: the header declares {} bytes of voxels, and there are {}", needed_,
                   found);
}

std::int64_t VoxelStream::read_some(std::span<char> target) {
  if (!unpacker_) {
    return static_cast<std::int64_t>(std::fread(target.data(), 1, target.size(), file_.get()));
  }
  z_stream& stream = *unpacker_;
  set_zlib_output(stream, target);
  while (stream.avail_out > 0) {
    if (stream.avail_in == 0) {
      set_zlib_input(stream,
                     {packed_.data(), std::fread(packed_.data(), 1, packed_.size(), file_.get())});
    }
    if (is_at_member_end_) {
      // pigz and bgzip write several members; anything else after the last is padding.
      if (stream.avail_in == 0 || *stream.next_in != kGzipMark[0]) {
        break;
      }
      inflateReset(&stream);
    }
    const int status = inflate(&stream, Z_NO_FLUSH);
    is_at_member_end_ = status == Z_STREAM_END;
    if (status == Z_BUF_ERROR) {
      break;
    }
    if (status != Z_OK && !is_at_member_end_) {
      throw InputError("damaged: the compressed voxels do not unpack ({})",
                       stream.msg == nullptr ? zError(status) : stream.msg);
    }
  }
  return std::ssize(target) - stream.avail_out;
}

std::int64_t VoxelStream::pass_over(std::int64_t bytes) {
  std::string scratch(kPackedChunkBytes, '\0');
  std::int64_t passed = 0;
  for (std::int64_t found = 1; passed < bytes && found > 0; passed += found) {
    found = read_some(std::span(scratch).first(std::min(bytes - passed, std::ssize(scratch))));
  }
  return passed;
}

void VoxelStream::read(std::span<char> target) {
  const std::int64_t found = read_some(target);
  given_ += found;
  if (found < std::ssize(target)) {
    refuse_as_short(given_);
  }
}

double VoxelStream::read_number() {
  std::array<char, 64> word{};
  if (std::fscanf(file_.get(), " %63[^, \t\r\n] ,", word.data()) != 1) {
    throw InputError("truncated: the numbers end before the last voxel");
  }
  if (const std::optional<double> number = parse_real(word.data())) {
    return *number;
  }
  throw InputError("damaged: found '{}' among the voxels; expected a number", word.data());
}

std::int64_t VoxelStream::finish() {
  // Padding is short. As much again means that the header has the wrong type or size.
  const std::int64_t most = std::max<std::int64_t>(needed_, 64);
  const std::int64_t surplus = pass_over(most);
  if (surplus == most) {
    throw InputError(
        "the header contradicts the data: it declares {} bytes of voxels, and there are at least "
        "twice as many",
        needed_);
  }
  if (unpacker_ && !is_at_member_end_) {
    throw InputError("truncated: the compressed voxels end before their checksum");
  }
  return surplus;
}

std::string unpacked_start(std::string_view start, std::size_t count) {
  if (!start.starts_with(kGzipMark)) {
    return std::string(start.substr(0, count));
  }
  std::string unpacked(count, '\0');
  const std::shared_ptr<z_stream> stream = new_unpacker();
  set_zlib_input(*stream, start);
  set_zlib_output(*stream, unpacked);
  inflate(stream.get(), Z_SYNC_FLUSH);
  unpacked.resize(count - stream->avail_out);
  return unpacked;
}

GzipWriter::GzipWriter(DurableFile& file) : file_(file), packer_(new_zlib_stream(deflateEnd)) {
  if (deflateInit2(packer_.get(), Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

void GzipWriter::write(std::string_view bytes, bool is_last) {
  std::string packed(kPackedChunkBytes, '\0');
  set_zlib_input(*packer_, bytes);
  do {
    set_zlib_output(*packer_, packed);
    deflate(packer_.get(), is_last ? Z_FINISH : Z_NO_FLUSH);
    file_.write({packed.data(), packed.size() - packer_->avail_out});
  } while (packer_->avail_out == 0);
}

}  // namespace fovea
