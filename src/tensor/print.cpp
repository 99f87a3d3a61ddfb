// Prints tensors as NumPy's `print` does with its default options.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <etch/kernels/host/quantized.hpp>
#include <etch/kernels/host/widen.hpp>
#include <etch/tensor.hpp>
#include <ostream>
#include <vector>

namespace etch::detail {
namespace {

constexpr Index summary_threshold = 1000;  // larger tensors show only their edges
constexpr Index edge_items = 3;
constexpr std::size_t line_width = 75;
constexpr int max_decimals = 8;

std::string padded_left(const std::string& text, std::size_t width, char fill = ' ') {
  return std::string(width - std::min(width, text.size()), fill) + text;
}

/// The digits of a finite real. A decimal point stands between `whole` and `fraction`.
struct Digits {
  std::string whole;
  std::string fraction;
  std::string exponent;  // with its sign
};

/// The shortest digits that identify the value, or `decimals` of them if that is not negative.
template <class T>
Digits digits_of(T value, bool scientific, int decimals) {
  char buffer[400];
  const auto format = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  char* end = decimals < 0 ? std::to_chars(buffer, std::end(buffer), value, format).ptr
                           : std::to_chars(buffer, std::end(buffer), value, format, decimals).ptr;
  char* mark = std::find(buffer, end, 'e');
  char* point = std::find(buffer, mark, '.');
  return {{buffer, point}, {std::min(point + 1, mark), mark}, {std::min(mark + 1, end), end}};
}

template <class T>
Digits short_digits(T value, bool scientific) {
  Digits digits = digits_of(value, scientific, -1);
  if (digits.fraction.size() <= max_decimals) return digits;
  digits = digits_of(value, scientific, max_decimals);
  digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
  return digits;
}

template <class T>
std::string special_text(T value) {
  return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
}

template <class T>
bool needs_exponent(const std::vector<T>& values) {
  T smallest = std::numeric_limits<T>::infinity();
  T largest = 0;
  for (const T value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  return largest >= T(1e8) || smallest < T(1e-4) || largest / smallest > 1000;
}

/// Reals share one notation, and line up at the point.
template <class T>
std::vector<std::string> real_texts(const std::vector<T>& values) {
  const bool scientific = needs_exponent(values);
  std::size_t decimals = 0;
  std::size_t exponent = 0;
  for (const T value : values) {
    if (!std::isfinite(value)) continue;
    const Digits digits = short_digits(value, scientific);
    decimals = std::max(decimals, digits.fraction.size());
    exponent = std::max(exponent, digits.exponent.size());
  }
  std::vector<std::string> texts;
  for (const T value : values) {
    if (!std::isfinite(value)) {
      texts.push_back(special_text(value));
    } else if (scientific) {
      const Digits digits = digits_of(value, true, static_cast<int>(decimals));
      texts.push_back(digits.whole + "." + digits.fraction + "e" + digits.exponent[0] +
                      padded_left(digits.exponent.substr(1), exponent - 1, '0'));
    } else {
      Digits digits = short_digits(value, false);
      digits.fraction.resize(decimals, ' ');
      texts.push_back(digits.whole + "." + digits.fraction);
    }
  }
  return texts;
}

template <class T>
std::string scalar_text(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else {
    if (!std::isfinite(value)) return special_text(value);
    const bool scientific = value != 0 && (std::abs(value) < T(1e-4) || std::abs(value) >= T(1e16));
    const Digits digits = digits_of(value, scientific, -1);
    if (!scientific) return digits.whole + "." + (digits.fraction.empty() ? "0" : digits.fraction);
    return digits.whole + (digits.fraction.empty() ? "" : ".") + digits.fraction + "e" +
           digits.exponent;
  }
}

/// Chooses the elements to show, and lays their texts out in brackets.
class Printer {
 public:
  Printer(const TensorInfo& info, const Index* sizes)
      : rank_(info.shape.rank), summarised_(element_count(info, sizes) > summary_threshold) {
    for (int axis = 0; axis < rank_; ++axis) extents_[axis] = extent_at(info, sizes, axis);
  }

  void list_shown(std::vector<Index>& offsets, int axis = 0, Index offset = 0) const {
    if (axis == rank_) {
      offsets.push_back(offset);
      return;
    }
    for (Index i = 0; i < extents_[axis]; i = next(axis, i)) {
      list_shown(offsets, axis + 1, offset * extents_[axis] + i);
    }
  }

  void write(std::string& out, const std::string*& text, int axis = 0) const {
    const std::string indent(static_cast<std::size_t>(axis) + 1, ' ');
    const auto separate = [&](std::size_t next_width) {
      const std::size_t column = out.size() - (out.rfind('\n') + 1);
      if (axis + 1 == rank_ && column + 1 + next_width + indent.size() <= line_width) {
        out += ' ';
        return;
      }
      out.erase(out.find_last_not_of(' ') + 1);
      out += std::string(static_cast<std::size_t>(std::max(1, rank_ - axis - 1)), '\n') + indent;
    };
    out += '[';
    for (Index i = 0; i < extents_[axis]; i = next(axis, i)) {
      if (i > 0) separate(text->size());
      if (axis + 1 == rank_) {
        out += *text++;
      } else {
        write(out, text, axis + 1);
      }
      if (next(axis, i) == i + 1) continue;
      separate(3);
      out += "...";
    }
    out += ']';
  }

 private:
  [[nodiscard]] Index next(int axis, Index i) const {
    const bool skips = summarised_ && i + 1 == edge_items && extents_[axis] > 2 * edge_items;
    return skips ? extents_[axis] - edge_items : i + 1;
  }

  int rank_;
  bool summarised_;
  Index extents_[max_rank] = {};
};

template <class T>
std::string array_text(const T* data, const Printer& printer) {
  std::vector<Index> offsets;
  printer.list_shown(offsets);
  if (offsets.empty()) return "[]";
  std::vector<T> values(offsets.size());
  std::transform(offsets.begin(), offsets.end(), values.begin(), [&](Index i) { return data[i]; });

  std::vector<std::string> texts;
  if constexpr (std::is_floating_point_v<T>) {
    texts = real_texts(values);
  } else {
    for (const T value : values) texts.push_back(scalar_text(value));
  }
  std::size_t width = std::is_same_v<T, bool> ? 5 : 0;
  for (const std::string& text : texts) width = std::max(width, text.size());
  for (std::string& text : texts) text = padded_left(text, width);

  std::string out;
  const std::string* next = texts.data();
  printer.write(out, next);
  return out;
}

}  // namespace

void print(std::ostream& stream, const Handle& handle, const TensorInfo& info) {
  const auto text_of = [&](const auto* data) {
    return info.shape.rank == 0 ? scalar_text(*data)
                                : array_text(data, Printer(info, handle.sizes));
  };
  const void* elements = read_data(handle, info);
  if (ComputedTypes::has(info.type)) {
    stream << ComputedTypes::visit(
        info.type, [&]<class T>(T) { return text_of(static_cast<const T*>(elements)); });
    return;
  }
  std::vector<float> floats(static_cast<std::size_t>(element_count(info, handle.sizes)));
  if (is_quantized(info.type)) {
    const QuantizedShape shape(info.type, extent_at(info, handle.sizes, 0),
                               extent_at(info, handle.sizes, 1));
    host::dequantize({shape, shape.rows}, elements, nullptr, floats.data(), 1);
  } else {
    host::widen_matrix(floats.data(), {}, elements, info.type, {}, 1, std::ssize(floats));
  }
  stream << text_of(floats.data());
}

}  // namespace etch::detail
