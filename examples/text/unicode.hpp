// UTF-8, and what the tokenizer needs to know of Unicode. Unless it says otherwise, a function here
// expects valid UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace text {

/// U+FFFD, which stands for bytes that are not UTF-8.
inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

/// Whether the byte is not the first of its character.
constexpr bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/// Takes the first character off a text that is not empty.
char32_t pop_character(std::string_view& text);

/// Appends a character's UTF-8.
void append_character(std::string& text, char32_t character);

/// Appends any bytes, with U+FFFD for each faulty sequence. Stops before a last character that more
/// bytes could complete, and returns how many bytes it took.
std::size_t append_complete(std::string& text, std::string_view bytes);

/// Any bytes, with U+FFFD for each faulty sequence.
std::string valid_utf8(std::string_view bytes);

/// Whether the character has Unicode's White_Space property.
bool is_space(char32_t character);

/// The text without the characters at its start that `drop` accepts.
std::string_view trim_start(std::string_view text, bool (*drop)(char32_t) = is_space);

/// The text without the characters at its end that `drop` accepts.
std::string_view trim_end(std::string_view text, bool (*drop)(char32_t) = is_space);

/// Lowers each character on its own, without regard to its neighbours.
std::string lowercase(std::string_view text);

/// The text in the normal form "NFC", "NFD", "NFKC" or "NFKD".
std::string normal_form(std::string_view text, std::string_view form);

/// Byte-level vocabularies spell each byte as a printable character. Takes any bytes.
std::string bytes_to_printable(std::string_view bytes);

/// The inverse. A token that has any other character, as an added one may, stays as it is.
std::string printable_to_bytes(std::string_view token);

}  // namespace text
