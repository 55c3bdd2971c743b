#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

inline constexpr std::size_t kMaxPickleValues = 5'000'000;

/// A place in Pickle::values. Values refer to each other by these, so sharing and cycles are safe.
using PickleId = std::uint32_t;

enum class PickleKind : std::uint8_t {
  none,
  boolean,
  integer,
  real,
  text,
  /// A list or tuple. Items: its elements.
  sequence,
  /// Items: keys and values in turn.
  mapping,
  /// A name that Python would import. Items: the module and the name, as texts.
  global,
  /// A call that Python would make. Items: the callable and its arguments.
  call,
  /// Data stored outside the pickle. Items: their description.
  persistent,
  /// Bytes, sets, huge integers and the like.
  other,
};

struct PickleValue {
  PickleKind kind = PickleKind::none;
  std::int64_t integer = 0;
  double real = 0;
  /// Points into the bytes that were parsed.
  std::string_view text;
  std::vector<PickleId> items;
};

/// The data that a Python pickle describes. Nothing in it is looked up, imported or called.
struct Pickle {
  std::vector<PickleValue> values;
  PickleId root = 0;

  const PickleValue& operator[](PickleId id) const { return values[id]; }
  /// "torch.FloatStorage"; empty unless the value is a global.
  std::string global_name(PickleId id) const;
};

/// Takes one pickle of protocol 2 to 5 off the front of `bytes`.
/// Throws InputError; `name` stands for the file there.
Pickle take_pickle(std::string_view& bytes, const std::string& name);

}  // namespace fovea
