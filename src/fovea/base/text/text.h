#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

std::string trim(std::string_view text);
/// ASCII letters only.
std::string lowercase(std::string_view text);
/// Keeps empty parts.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// "a, b, c and 7 more".
std::string join_first(const std::vector<std::string>& parts, std::size_t shown);

/// The whole text as a number, whatever the locale. "nan" and "inf" are numbers here.
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

/// The digits at the end of `text`.
std::string closing_digits(const std::string& text);

/// "; did you mean 'x'?" for the candidate nearest to `word`, or "" when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string_view prefix = "");

/// `*` stands for any run of characters.
bool matches_pattern(std::string_view text, std::string_view pattern);

/// "0.8 s", "42 s", "3 min 05 s", "2 h 10 min".
std::string format_duration(double seconds);

/// Quoted, where needed, for a command that the user may paste into a shell.
std::string shell_quoted(std::string_view word);

}  // namespace fovea
