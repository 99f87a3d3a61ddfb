#include "text/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

namespace text {
namespace {

using CodePoint = utf8proc_int32_t;

/// What the first byte of a character promises. The second byte's range rules out surrogates,
/// overlong forms and code points beyond U+10FFFF.
struct Lead {
  std::size_t length;  // 0 if no character begins so
  int second_low = 0x80;
  int second_high = 0xBF;
};

Lead lead_of(unsigned char byte) {
  if (byte < 0x80) return {1};
  if (byte < 0xC2 || byte > 0xF4) return {0};
  if (byte < 0xE0) return {2};
  if (byte < 0xF0) return {3, byte == 0xE0 ? 0xA0 : 0x80, byte == 0xED ? 0x9F : 0xBF};
  return {4, byte == 0xF0 ? 0x90 : 0x80, byte == 0xF4 ? 0x8F : 0xBF};
}

int combining_class(CodePoint character) {
  return utf8proc_get_property(character)->combining_class;
}

/// Sorts each run of combining marks. utf8proc's own sort is quadratic in the length of a run.
void order_marks(std::vector<CodePoint>& characters) {
  const auto is_mark = [](CodePoint character) { return combining_class(character) != 0; };
  for (auto end = characters.begin(); end != characters.end();) {
    const auto begin = std::find_if(end, characters.end(), is_mark);
    end = std::find_if_not(begin, characters.end(), is_mark);
    std::multimap<int, CodePoint> sorted;  // marks of one class keep their order
    for (auto mark = begin; mark != end; ++mark) sorted.emplace(combining_class(*mark), *mark);
    std::ranges::transform(sorted, begin, [](const auto& entry) { return entry.second; });
  }
}

// A byte that is printable in Latin-1 stands for itself. The others take U+0100 and up, in order.
constexpr std::array<char32_t, 256> printable_of_byte = [] {
  std::array<char32_t, 256> table{};
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    table[byte] = printable ? byte : spare++;
  }
  return table;
}();

constexpr std::array<int, 0x200> byte_of_printable = [] {
  std::array<int, 0x200> table{};
  table.fill(-1);
  for (int byte = 0; byte < 256; ++byte) table[printable_of_byte[byte]] = byte;
  return table;
}();

}  // namespace

char32_t pop_character(std::string_view& text) {
  CodePoint character = 0;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  text.remove_prefix(utf8proc_iterate(bytes, std::ssize(text), &character));
  return character;
}

void append_character(std::string& text, char32_t character) {
  utf8proc_uint8_t bytes[4];
  text.append(bytes, bytes + utf8proc_encode_char(static_cast<CodePoint>(character), bytes));
}

std::size_t append_complete(std::string& text, std::string_view bytes) {
  for (std::size_t begin = 0; begin < bytes.size();) {
    const Lead lead = lead_of(bytes[begin]);
    std::size_t length = 1;
    for (; length < lead.length; ++length) {
      if (begin + length == bytes.size()) return begin;
      const int byte = static_cast<unsigned char>(bytes[begin + length]);
      const bool fits = length == 1 ? byte >= lead.second_low && byte <= lead.second_high
                                    : is_continuation(bytes[begin + length]);
      if (!fits) break;
    }
    text += length == lead.length ? bytes.substr(begin, length) : replacement_character;
    begin += length;
  }
  return bytes.size();
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  if (append_complete(text, bytes) < bytes.size()) text += replacement_character;
  return text;
}

bool is_space(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<CodePoint>(character));
  return (character >= '\t' && character <= '\r') || character == 0x85 ||
         category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

std::string_view trim_start(std::string_view text, bool (*drop)(char32_t)) {
  for (std::string_view rest = text; !rest.empty() && drop(pop_character(rest));) text = rest;
  return text;
}

std::string_view trim_end(std::string_view text, bool (*drop)(char32_t)) {
  while (!text.empty()) {
    std::size_t begin = text.size() - 1;
    while (is_continuation(text[begin])) --begin;
    std::string_view last = text.substr(begin);
    if (!drop(pop_character(last))) break;
    text = text.substr(0, begin);
  }
  return text;
}

std::string lowercase(std::string_view text) {
  std::string lowered;
  while (!text.empty()) {
    const char32_t character = pop_character(text);
    append_character(lowered, utf8proc_tolower(static_cast<CodePoint>(character)));
    // The dotted capital I is the only letter whose lower case is two characters.
    if (character == 0x130) append_character(lowered, 0x307);
  }
  return lowered;
}

std::string normal_form(std::string_view text, std::string_view form) {
  const auto options = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | (form.ends_with('C') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
      (form.starts_with("NFK") ? UTF8PROC_COMPAT : 0));
  std::vector<CodePoint> characters;
  while (!text.empty()) {
    CodePoint parts[32];  // Unicode's longest decomposition has 18
    const auto count = utf8proc_decompose_char(static_cast<CodePoint>(pop_character(text)), parts,
                                               std::ssize(parts), options, nullptr);
    characters.insert(characters.end(), parts, parts + count);
  }
  order_marks(characters);
  characters.resize(utf8proc_normalize_utf32(characters.data(), std::ssize(characters), options));
  std::string normal;
  for (const CodePoint character : characters) append_character(normal, character);
  return normal;
}

std::string bytes_to_printable(std::string_view bytes) {
  std::string printable;
  for (const unsigned char byte : bytes) append_character(printable, printable_of_byte[byte]);
  return printable;
}

std::string printable_to_bytes(std::string_view token) {
  std::string bytes;
  for (std::string_view rest = token; !rest.empty();) {
    const char32_t character = pop_character(rest);
    const int byte = character < byte_of_printable.size() ? byte_of_printable[character] : -1;
    if (byte < 0) return std::string(token);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace text
