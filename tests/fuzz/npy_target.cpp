#include <ATen/ATen.h>

#include "fovea/io/image/npy.h"
#include "fuzz/target.h"

namespace fovea {
namespace {

std::vector<std::string> npy_seeds(const Path& folder) {
  write_npy(folder / "input", at::arange(24).view({2, 3, 4}));
  const std::string plain = read_file(folder / "input");
  std::string turned = plain;
  turned.replace(turned.find("<f4"), 3, ">i2").replace(turned.find("False"), 5, "True ");
  return {plain, turned};
}

void fuzz_npy(std::string_view input, const Path& folder) {
  const NumpyArray array = parse_npy(input, nullptr, folder / "input");
  if (array.values.defined()) {
    require_promise(array.native(array.values).sizes() == array.shape, "values have their shape");
  }
}

}  // namespace

const FuzzTarget kNpyTarget{"npy", npy_seeds, fuzz_npy};

}  // namespace fovea
