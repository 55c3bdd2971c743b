#include "fovea/weights/hub/sha256.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace fovea {
namespace {

using Sha256State = std::array<std::uint32_t, 8>;
constexpr std::size_t kSha256Block = 64;

// The standard's constants: the first 32 bits after the point of a root of each first prime.
template <std::size_t Count>
std::array<std::uint32_t, Count> prime_root_bits(double exponent) {
  std::array<std::uint32_t, Count> words{};
  for (std::size_t found = 0, number = 2; found < Count; ++number) {
    std::size_t divisor = 2;
    while (number % divisor != 0) {
      ++divisor;
    }
    if (divisor == number) {
      const double root = std::pow(static_cast<double>(number), exponent);
      words[found++] = static_cast<std::uint32_t>(std::ldexp(root - std::floor(root), 32));
    }
  }
  return words;
}

void add_sha256_block(Sha256State& state, std::string_view block) {
  using std::rotr;
  static const auto round_constants = prime_root_bits<64>(1.0 / 3);
  std::array<std::uint32_t, 64> schedule{};
  for (std::size_t byte = 0; byte < kSha256Block; ++byte) {
    schedule[byte / 4] = schedule[byte / 4] << 8U | static_cast<unsigned char>(block[byte]);
  }
  for (std::size_t word = 16; word < schedule.size(); ++word) {
    const std::uint32_t early = schedule[word - 15];
    const std::uint32_t late = schedule[word - 2];
    schedule[word] = schedule[word - 16] + (rotr(early, 7) ^ rotr(early, 18) ^ early >> 3U) +
                     schedule[word - 7] + (rotr(late, 17) ^ rotr(late, 19) ^ late >> 10U);
  }
  Sha256State mixed = state;
  for (std::size_t round = 0; round < schedule.size(); ++round) {
    const auto [a, b, c, d, e, f, g, h] = mixed;
    const std::uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) +
                                ((e & f) ^ (~e & g)) + round_constants[round] + schedule[round];
    const std::uint32_t second =
        (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    mixed = {first + second, a, b, c, d + first, e, f, g};
  }
  std::ranges::transform(state, mixed, state.begin(), std::plus());
}

}  // namespace

std::string sha256_text(std::string_view bytes) {
  Sha256State state = prime_root_bits<8>(0.5);
  const std::uint64_t bits = std::uint64_t{8} * bytes.size();
  for (; bytes.size() >= kSha256Block; bytes.remove_prefix(kSha256Block)) {
    add_sha256_block(state, bytes);
  }
  std::string tail = std::string(bytes) + '\x80';
  tail.resize(tail.size() + 8 <= kSha256Block ? kSha256Block - 8 : 2 * kSha256Block - 8);
  for (int shift = 56; shift >= 0; shift -= 8) {
    tail += static_cast<char>(bits >> shift);
  }
  for (std::size_t start = 0; start < tail.size(); start += kSha256Block) {
    add_sha256_block(state, std::string_view(tail).substr(start));
  }
  return fmt::format("{:08x}", fmt::join(state, ""));
}

}  // namespace fovea
