#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "fovea/base/files/files.h"
#include "fovea/base/zip/zip_reader.h"
#include "fovea/weights/pytorch/pickle.h"

namespace fovea {

inline constexpr std::uint64_t kMaxPytorchHeaderBytes = 100'000'000;

/// Whether the file starts as one that `torch.save` wrote.
bool has_pytorch_content(const Path& path);

/// What `torch.save` wrote, in the zip format or that before 1.6. Throws InputError.
class PytorchFile {
 public:
  explicit PytorchFile(const Path& path);

  const Pickle& pickle() const { return pickle_; }
  /// The contiguous CPU tensor that a value describes; empty if it is not a dense tensor.
  /// `label` names it in errors.
  std::optional<at::Tensor> tensor(PickleId id, const std::string& label);

 private:
  struct StorageLink {
    std::string_view key;
    at::ScalarType type = at::kByte;
    /// Where this view starts, in elements; files before 0.4.1 have such views.
    std::int64_t offset = 0;
  };

  void open_zip(const Path& path);
  void open_legacy(const Path& path);
  StorageLink storage_link(PickleId id) const;
  /// uint8 [bytes].
  const at::Tensor& storage(std::string_view key);
  std::optional<at::Tensor> rebuild(PickleId function, PickleId arguments, const std::string& label,
                                    int depth);
  at::Tensor strided_tensor(const std::vector<PickleId>& arguments, bool names_its_type,
                            const std::string& label);
  void spend(double bytes, const std::string& label);
  [[noreturn]] void fail(const std::string& cause) const;

  std::string name_;
  std::unique_ptr<ZipReader> zip_;
  std::string zip_folder_;
  std::string header_;
  std::unique_ptr<MappedFile> mapped_;
  std::map<std::string_view, std::string_view> legacy_storages_;
  Pickle pickle_;
  std::map<std::string_view, at::Tensor> storages_;
  double allowed_bytes_ = 0;
  double spent_bytes_ = 0;
};

}  // namespace fovea
