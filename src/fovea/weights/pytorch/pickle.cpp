#include "fovea/weights/pytorch/pickle.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_map>

#include "fovea/base/error.h"

namespace fovea {
namespace {

// The names are those of Python's pickletools.
enum class PickleOp : std::uint8_t {
  mark = '(',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  dup = '2',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  binfloat = 'G',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  binbytes = 'B',
  short_binbytes = 'C',
  append = 'a',
  appends = 'e',
  build = 'b',
  global = 'c',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  setitems = 'u',
  tuple = 't',
  empty_tuple = ')',
  empty_list = ']',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8A,
  long4 = 0x8B,
  short_binunicode = 0x8C,
  binunicode8 = 0x8D,
  binbytes8 = 0x8E,
  empty_set = 0x8F,
  additems = 0x90,
  frozenset = 0x91,
  newobj_ex = 0x92,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  bytearray8 = 0x96,
};

class PickleParser {
 public:
  PickleParser(std::string_view& bytes, const std::string& name) : rest_(bytes), name_(name) {}

  Pickle parse() {
    for (std::size_t steps = 0;; ++steps) {
      const auto op = static_cast<PickleOp>(take_unsigned(1));
      if (op == PickleOp::stop) {
        pickle_.root = pop();
        return std::move(pickle_);
      }
      if (steps > 4 * kMaxPickleValues || pickle_.values.size() > kMaxPickleValues) {
        throw InputError("{}: it describes more than {} values, which is the limit", name_,
                         kMaxPickleValues);
      }
      if (!read_scalar(op) && !read_container(op) && !read_object(op) && !read_bookkeeping(op)) {
        fail(fmt::format("unknown instruction 0x{:02x}", static_cast<int>(op)));
      }
    }
  }

 private:
  bool read_scalar(PickleOp op) {
    switch (op) {
      case PickleOp::none:
        return push({});
      case PickleOp::newtrue:
        return push({.kind = PickleKind::boolean, .integer = 1});
      case PickleOp::newfalse:
        return push({.kind = PickleKind::boolean});
      case PickleOp::binint1:
        return push_integer(take_unsigned(1));
      case PickleOp::binint2:
        return push_integer(take_unsigned(2));
      case PickleOp::binint:
        return push_signed(4);
      case PickleOp::long1:
        return push_signed(take_unsigned(1));
      case PickleOp::long4:
        return push_signed(take_unsigned(4));
      case PickleOp::binfloat:
        return push({.kind = PickleKind::real,
                     .real = std::bit_cast<double>(__builtin_bswap64(take_unsigned(8)))});
      case PickleOp::short_binstring:
      case PickleOp::short_binunicode:
        return push_counted(PickleKind::text, 1);
      case PickleOp::binstring:
      case PickleOp::binunicode:
        return push_counted(PickleKind::text, 4);
      case PickleOp::binunicode8:
        return push_counted(PickleKind::text, 8);
      case PickleOp::short_binbytes:
        return push_counted(PickleKind::other, 1);
      case PickleOp::binbytes:
        return push_counted(PickleKind::other, 4);
      case PickleOp::binbytes8:
      case PickleOp::bytearray8:
        return push_counted(PickleKind::other, 8);
      default:
        return false;
    }
  }

  bool read_container(PickleOp op) {
    switch (op) {
      case PickleOp::empty_tuple:
      case PickleOp::empty_list:
        return push({.kind = PickleKind::sequence});
      case PickleOp::empty_dict:
        return push({.kind = PickleKind::mapping});
      case PickleOp::empty_set:
        return push({.kind = PickleKind::other});
      case PickleOp::tuple:
        return push({.kind = PickleKind::sequence, .items = pop_marked()});
      case PickleOp::tuple1:
        return push({.kind = PickleKind::sequence, .items = pop(1)});
      case PickleOp::tuple2:
        return push({.kind = PickleKind::sequence, .items = pop(2)});
      case PickleOp::tuple3:
        return push({.kind = PickleKind::sequence, .items = pop(3)});
      case PickleOp::frozenset:
        return push({.kind = PickleKind::other, .items = pop_marked()});
      case PickleOp::append:
        return append(pop(1));
      case PickleOp::appends:
      case PickleOp::additems:
        return append(pop_marked());
      case PickleOp::setitem:
        return set_items(pop(2));
      case PickleOp::setitems:
        return set_items(pop_marked());
      default:
        return false;
    }
  }

  bool read_object(PickleOp op) {
    switch (op) {
      case PickleOp::global:
        push({.kind = PickleKind::text, .text = take_line()});
        push({.kind = PickleKind::text, .text = take_line()});
        [[fallthrough]];
      case PickleOp::stack_global:
        return push({.kind = PickleKind::global, .items = pop(2)});
      case PickleOp::newobj_ex:
        pop();
        [[fallthrough]];
      case PickleOp::newobj:
      case PickleOp::reduce:
        return push({.kind = PickleKind::call, .items = pop(2)});
      case PickleOp::binpersid:
        return push({.kind = PickleKind::persistent, .items = pop(1)});
      default:
        return false;
    }
  }

  bool read_bookkeeping(PickleOp op) {
    switch (op) {
      case PickleOp::proto:
        take(1);
        break;
      case PickleOp::frame:
        take(8);
        break;
      case PickleOp::mark:
        marks_.push_back(stack_.size());
        break;
      case PickleOp::build:  // An object's attributes, which are not needed.
      case PickleOp::pop:
        pop();
        break;
      case PickleOp::pop_mark:
        pop_marked();
        break;
      case PickleOp::dup:
        stack_.push_back(top());
        break;
      case PickleOp::binput:
        remember(take_unsigned(1));
        break;
      case PickleOp::long_binput:
        remember(take_unsigned(4));
        break;
      case PickleOp::memoize:
        remember(memo_.size());
        break;
      case PickleOp::binget:
        recall(take_unsigned(1));
        break;
      case PickleOp::long_binget:
        recall(take_unsigned(4));
        break;
      default:
        return false;
    }
    return true;
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError("{}: the file is damaged or cut short ({})", name_, cause);
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) {
      fail("its pickle ends early");
    }
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  std::string_view take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }

  std::uint64_t take_unsigned(std::size_t count) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(count).data(), count);
    return value;
  }

  // The functions that push return true, to end a case of the switches above.
  bool push(PickleValue value) {
    stack_.push_back(static_cast<PickleId>(pickle_.values.size()));
    pickle_.values.push_back(std::move(value));
    return true;
  }

  bool push_integer(std::uint64_t bits) {
    return push({.kind = PickleKind::integer, .integer = static_cast<std::int64_t>(bits)});
  }

  bool push_signed(std::size_t count) {
    if (count > 8) {
      return push({.kind = PickleKind::other, .text = take(count)});
    }
    const std::uint64_t sign = count == 0 ? 0 : std::uint64_t{1} << (8 * count - 1);
    return push_integer((take_unsigned(count) ^ sign) - sign);
  }

  bool push_counted(PickleKind kind, std::size_t length_bytes) {
    return push({.kind = kind, .text = take(take_unsigned(length_bytes))});
  }

  PickleId top() const {
    if (stack_.empty()) {
      fail("a value is missing");
    }
    return stack_.back();
  }

  PickleId pop() { return pop(1).front(); }

  std::vector<PickleId> pop(std::size_t count) {
    if (count > stack_.size()) {
      fail("a value is missing");
    }
    std::vector<PickleId> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<PickleId> pop_marked() {
    if (marks_.empty() || marks_.back() > stack_.size()) {
      fail("a mark is missing");
    }
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  void remember(std::uint64_t key) {
    if (key > kMaxPickleValues) {
      fail("a value's number is too large");
    }
    memo_[key] = top();
  }

  void recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) {
      fail("it refers to an unknown value");
    }
    stack_.push_back(found->second);
  }

  bool append(const std::vector<PickleId>& items) {
    PickleValue& list = pickle_.values[top()];
    if (list.kind == PickleKind::sequence) {
      list.items.insert(list.items.end(), items.begin(), items.end());
    }
    return true;
  }

  // An object that is given items is a dictionary of some class, such as OrderedDict.
  bool set_items(const std::vector<PickleId>& items) {
    PickleValue& mapping = pickle_.values[top()];
    if (mapping.kind == PickleKind::call) {
      mapping = {.kind = PickleKind::mapping};
    }
    if (mapping.kind != PickleKind::mapping || items.size() % 2 != 0) {
      fail("a dictionary is malformed");
    }
    mapping.items.insert(mapping.items.end(), items.begin(), items.end());
    return true;
  }

  std::string_view& rest_;
  const std::string& name_;
  Pickle pickle_;
  std::vector<PickleId> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, PickleId> memo_;
};

}  // namespace

std::string Pickle::global_name(PickleId id) const {
  constexpr std::size_t longest = 200;
  const PickleValue& value = values[id];
  if (value.kind != PickleKind::global) {
    return "";
  }
  return fmt::format("{}.{}", values[value.items[0]].text.substr(0, longest),
                     values[value.items[1]].text.substr(0, longest));
}

Pickle take_pickle(std::string_view& bytes, const std::string& name) {
  return PickleParser(bytes, name).parse();
}

}  // namespace fovea
