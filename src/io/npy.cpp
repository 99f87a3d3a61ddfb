// An npy file is a magic string, a version, the length of a header, that header as a Python
// dictionary, and then the elements.
#include <algorithm>
#include <charconv>

#include "formats.hpp"

namespace etch::detail {
namespace {

[[noreturn]] void refuse_header() { refuse_damaged("its npy header cannot be read"); }

std::string_view without_leading(std::string_view text, std::string_view blanks) {
  return text.substr(std::min(text.size(), text.find_first_not_of(blanks)));
}

/// The header from a key's value on.
std::string_view value_of(std::string_view header, const std::string& key) {
  const std::size_t at = std::min(header.find("'" + key + "'"), header.find('"' + key + '"'));
  if (at == std::string_view::npos) refuse_header();
  return without_leading(header.substr(at + key.size() + 2), " :");
}

std::vector<Index> read_shape(std::string_view text) {
  if (!text.starts_with('(')) refuse_header();
  std::vector<Index> shape;
  // Python 2 wrote an L after a long number.
  for (text = without_leading(text.substr(1), " "); !text.starts_with(')');
       text = without_leading(text, "L, ")) {
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc{} || shape.back() < 0) refuse_header();
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  }
  return shape;
}

void read_type(std::string_view text, Stored& stored) {
  if (text.starts_with('[')) {
    stored.flaw = "its elements are records, which etch does not have";
    return;
  }
  if (!text.starts_with('\'') && !text.starts_with('"')) refuse_header();
  const std::string_view spelling = text.substr(1, text.find(text[0], 1) - 1);
  const std::string_view name = without_leading(spelling, "<>|=");
  constexpr std::string_view known[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "b1"};
  if (name.starts_with('O')) {
    stored.flaw = pickle_advice;
  } else if (std::ranges::count(known, name) == 0) {
    stored.flaw = "its element type is " + quote(spelling) + ", which etch does not have";
  } else {
    stored.type = {name[0], name[1] - '0'};
    stored.big_endian = spelling.starts_with('>');
  }
}

}  // namespace

std::size_t parse_npy_header(Bytes start, Stored& stored) {
  if (start.size() < 12) refuse_truncated("it ends within its header");
  const std::uint64_t version = read_number(start, npy_magic.size(), 1);
  if (!as_text(start).starts_with(npy_magic)) refuse_header();
  if (version < 1 || version > 3)
    throw Refusal("it has version " + std::to_string(version) + " of npy, and etch reads 1 to 3");
  const std::size_t first = version == 1 ? 10 : 12;
  const std::size_t end = first + read_number(start, 8, first - 8);
  if (end > max_npy_header) throw Refusal("its header passes the limit of 64 KiB");
  if (end > start.size()) refuse_truncated("it ends within its header");

  const std::string_view header = as_text(start.subspan(first, end - first));
  read_type(value_of(header, "descr"), stored);
  if (!stored.flaw.empty()) return end;
  const std::string_view order = value_of(header, "fortran_order");
  stored.column_major = order.starts_with("True");
  if (!stored.column_major && !order.starts_with("False")) refuse_header();
  stored.shape = read_shape(value_of(header, "shape"));
  return end;
}

std::string npy_header(const NamedTensor& tensor) {
  const StoredType type = stored_type(tensor.info->type);
  std::string text = std::string("{'descr': '") + (type.size == 1 ? '|' : '<') + type.kind +
                     std::to_string(type.size) + "', 'fortran_order': False, 'shape': (";
  for (const Index extent : extents_of(tensor)) text += std::to_string(extent) + ", ";
  text += "), }";
  text.resize(static_cast<std::size_t>(round_up(std::ssize(text) + 11, 64)) - 11, ' ');
  text += '\n';
  const char sizes[] = {1, 0, static_cast<char>(text.size() & 255U),
                        static_cast<char>(text.size() >> 8U)};
  return std::string(npy_magic).append(sizes, sizeof sizes) + text;
}

}  // namespace etch::detail
