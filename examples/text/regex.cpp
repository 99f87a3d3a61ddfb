#include "text/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <cctype>
#include <stdexcept>

#include "text/unicode.hpp"

namespace text {
namespace {

std::string message_of(int error) {
  PCRE2_UCHAR message[256] = {};
  pcre2_get_error_message(error, message, sizeof message);
  return reinterpret_cast<const char*>(message);
}

/// PCRE2's spelling of a backslash and this character.
std::string translate_escape(char letter) {
  // PCRE2's own \s also takes U+180E, which Unicode no longer counts as a space.
  if (letter == 's') return "\\p{White_Space}";
  if (letter == 'S') return "\\P{White_Space}";
  std::string escape = {'\\', letter};
  if (std::string_view("wWbBhHv").find(letter) != std::string_view::npos) {
    throw std::invalid_argument(escape + " has another meaning in PCRE2");
  }
  return escape;
}

std::string translate(std::string_view pattern) {
  std::string translated;
  bool in_class = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\' && i + 1 < pattern.size()) {
      translated += translate_escape(pattern[++i]);
      continue;
    }
    if (in_class && (pattern[i] == '[' || pattern.substr(i).starts_with("&&"))) {
      throw std::invalid_argument("PCRE2 cannot nest or intersect classes of characters");
    }
    if (pattern[i] == '[' || pattern[i] == ']') in_class = pattern[i] == '[';
    translated += pattern[i];
  }
  return translated;
}

}  // namespace

Regex::Regex(std::string_view pattern) {
  const std::string translated = translate(pattern);
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(
      reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
      PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &error, &offset, nullptr);
  if (code == nullptr) throw std::invalid_argument(message_of(error));
  code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // where this fails, PCRE2 interprets the pattern
}

Regex Regex::literal(std::string_view text) {
  std::string pattern;
  for (const char byte : text) {
    if (std::ispunct(static_cast<unsigned char>(byte)) != 0) pattern += '\\';
    pattern += byte;
  }
  return Regex(pattern);
}

Regex Regex::read(const Config& pattern) {
  try {
    return pattern.has("String") ? literal(pattern.string("String"))
                                 : Regex(pattern.string("Regex"));
  } catch (const std::invalid_argument& error) {
    pattern.fail("", std::string("is not supported: ") + error.what());
  }
}

std::vector<Range> Regex::matches(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::vector<Range> found;
  for (std::size_t from = 0; !text.empty() && from <= text.size();) {
    // PCRE2 would otherwise check the rest of the text anew for each match, in quadratic time.
    const int status = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                   reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                                   PCRE2_NO_UTF_CHECK, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) throw std::runtime_error("the text cannot be split: " + message_of(status));
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
    if (!found.empty() && ends[1] == found.back().end) {  // an empty match where the last one ended
      ++from;
      while (from < text.size() && is_continuation(text[from])) ++from;
    } else {
      found.push_back({ends[0], ends[1]});
      from = ends[1];
    }
  }
  return found;
}

std::string Regex::replace(std::string_view text, std::string_view replacement) const {
  std::string replaced;
  std::size_t done = 0;
  for (const auto [begin, end] : matches(text)) {
    replaced.append(text.substr(done, begin - done)).append(replacement);
    done = end;
  }
  return replaced.append(text.substr(done));
}

}  // namespace text
