#include "quantized.hpp"

#include <algorithm>
#include <cstring>
#include <etch/kernels/quantized.hpp>
#include <map>

namespace etch::detail {
namespace {

constexpr std::string_view scales_suffix = ":scales";
constexpr std::string_view columns_suffix = ":columns";

const char* integers_suffix(int bits) { return bits == 8 ? ":q8" : ":q4"; }

Index integer_bytes_in_row(const QuantizedShape& shape) {
  return ceil_div(shape.columns * shape.bits, 8);
}

template <class T>
std::vector<T> elements_in(const Stored& stored) {
  std::vector<T> elements(stored.bytes() / static_cast<std::size_t>(stored.type.size));
  decode(stored, dtype_of<T>, reinterpret_cast<std::byte*>(elements.data()));
  return elements;
}

/// The one array that stands for the three.
Stored joined(const std::string& key, DType type, const Stored& integers, const Stored* scales,
              const Stored* columns) {
  const auto refuse = [&] {
    refuse_damaged("the parts of the quantised " + quote(key) + " do not fit together");
  };
  const auto is_matrix = [](const Stored* part) {
    return part != nullptr && part->flaw.empty() && part->shape.size() == 2;
  };
  if (!is_matrix(&integers) || !is_matrix(scales) || columns == nullptr ||
      columns->type != stored_type(DType::i64) || !columns->shape.empty())
    refuse();
  const QuantizedShape shape(type, integers.shape[0], elements_in<Index>(*columns)[0]);
  const bool real =
      scales->type == stored_type(DType::bf16) || scales->type == stored_type(DType::f32);
  if (shape.columns < 0 || shape.columns / 2 > integers.shape[1] || !real ||
      integers.type != stored_type(shape.bits == 8 ? DType::i8 : DType::u8) ||
      integers.shape[1] != integer_bytes_in_row(shape) ||
      scales->shape != std::vector{shape.rows, shape.groups()}) {
    refuse();
  }
  return {.key = key,
          .type = stored_type(type),
          .shape = {shape.rows, shape.columns},
          .integers = std::make_shared<Stored>(integers),
          .scales = std::make_shared<Stored>(*scales)};
}

/// Takes a matrix row by row, as floats, and writes it with any real or quantised type.
class RowWriter {
 public:
  RowWriter(DType type, const std::vector<Index>& extents, std::byte* to)
      : type_(type), shape_(type, extents[0], extents[1]), to_(to) {
    if (is_quantized(type)) std::fill_n(to, shape_.bytes(), std::byte{});
  }

  void write(Index row, const float* elements) const {
    if (is_quantized(type_)) return quantize_row(shape_, to_, row, elements);
    ParameterTypes::visit(type_, [&]<class T>(T) {
      std::copy_n(elements, shape_.columns, reinterpret_cast<T*>(to_) + row * shape_.columns);
    });
  }

 private:
  DType type_;
  QuantizedShape shape_;
  std::byte* to_;
};

}  // namespace

void join_quantized_parts(std::vector<Stored>& arrays) {
  std::map<std::string, const Stored*> parts;
  for (const Stored& array : arrays) {
    if (array.key.find(':') != std::string::npos) parts[array.key] = &array;
  }
  std::vector<Stored> matrices;
  std::vector<std::string> used;
  for (const auto& [name, part] : parts) {
    for (const DType type : {DType::q8, DType::q4}) {
      if (!name.ends_with(integers_suffix(QuantizedShape(type).bits))) continue;
      const std::string key = name.substr(0, name.rfind(':'));
      const auto find = [&](std::string_view suffix) {
        const auto found = parts.find(used.emplace_back(key + std::string(suffix)));
        return found == parts.end() ? nullptr : found->second;
      };
      used.push_back(name);
      matrices.push_back(joined(key, type, *part, find(scales_suffix), find(columns_suffix)));
    }
  }
  std::ranges::sort(used);
  std::erase_if(arrays,
                [&](const Stored& array) { return std::ranges::binary_search(used, array.key); });
  arrays.insert(arrays.end(), matrices.begin(), matrices.end());
}

void decode_quantized(const Stored& stored, DType type, std::byte* to) {
  const DType own = stored.type == stored_type(DType::q8) ? DType::q8 : DType::q4;
  const QuantizedShape shape(own, stored.shape[0], stored.shape[1]);
  if (shape.rows * shape.columns == 0) return;
  const auto scales = elements_in<bfloat16>(*stored.scales);
  std::vector<std::uint8_t> bytes(stored.integers->bytes());
  decode(*stored.integers, shape.bits == 8 ? DType::i8 : DType::u8,
         reinterpret_cast<std::byte*>(bytes.data()));
  const RowWriter writer(type, stored.shape, to);
  std::vector<float> elements(static_cast<std::size_t>(shape.groups() * group_size));
  for (Index row = 0; row < shape.rows; ++row) {
    const std::uint8_t* from = bytes.data() + row * integer_bytes_in_row(shape);
    for (Index group = 0; group < shape.groups(); ++group) {
      const bfloat16 scale = scales[static_cast<std::size_t>(row * shape.groups() + group)];
      std::int8_t integers[group_size] = {};
      for (Index k = 0, column = group * group_size; k < group_size && column < shape.columns;
           ++k, ++column) {
        integers[k] = static_cast<std::int8_t>(
            shape.bits == 8 ? from[column] : (from[column / 2] >> column % 2 * 4 & 15) - 8);
        elements[static_cast<std::size_t>(column)] = scale * static_cast<float>(integers[k]);
      }
      if (type == own) store_group(shape, to, row, group, scale, integers);
    }
    if (type != own) writer.write(row, elements.data());
  }
}

/// It holds one row of floats at a time, unless the file has the matrix column by column.
void decode_and_quantize(const Stored& stored, DType type, std::byte* to) {
  if (stored.bytes() == 0) return;
  const RowWriter writer(type, stored.shape, to);
  const Index rows = stored.shape[0];
  const Index step =
      stored.column_major ? rows : std::max<Index>((Index{1} << 16) / stored.shape[1], 1);
  const Reader read = stored.open();
  for (Index first = 0; first < rows; first += step) {
    Stored part = stored;
    part.shape[0] = std::min(step, rows - first);
    // Only the last part may read on, to find that the array has ended.
    part.open = [&, last = first + step >= rows] {
      return [&read, last, left = part.bytes()](std::span<std::byte> piece) mutable {
        const std::size_t got = read(last ? piece : piece.first(std::min(left, piece.size())));
        left -= std::min(left, got);
        return got;
      };
    };
    const std::vector<float> elements = elements_in<float>(part);
    for (Index row = 0; row < part.shape[0]; ++row)
      writer.write(first + row, elements.data() + row * part.shape[1]);
  }
}

PlainTensors::PlainTensors(const NamedTensors& given) {
  for (const NamedTensor& tensor : given) {
    if (is_quantized(tensor.info->type)) {
      add_parts(tensor);
    } else {
      tensors.push_back(tensor);
    }
  }
}

template <class T>
T* PlainTensors::add(const std::string& name, const std::vector<Index>& extents) {
  Part& part = parts_.emplace_back(Part{{}, {dtype_of<T>, {}, 0, {}}});
  for (const Index extent : extents) part.info.shape.push(dsl::fixed(extent));
  tensors.push_back({name, &part.handle, &part.info});
  return static_cast<T*>(fresh_data(part.handle, part.info));
}

void PlainTensors::widen_bfloat16() {
  for (const NamedTensor& tensor : std::exchange(tensors, {})) {
    if (tensor.info->type == DType::bf16) {
      std::copy_n(static_cast<const bfloat16*>(read_data(*tensor.handle, *tensor.info)),
                  element_count(*tensor.info, tensor.handle->sizes),
                  add<float>(tensor.name, extents_of(tensor)));
    } else {
      tensors.push_back(tensor);
    }
  }
}

void PlainTensors::add_parts(const NamedTensor& tensor) {
  const std::vector<Index> extents = extents_of(tensor);
  const QuantizedMatrix matrix{{tensor.info->type, extents[0], extents[1]},
                               read_data(*tensor.handle, *tensor.info)};
  *add<Index>(tensor.name + std::string(columns_suffix), {}) = matrix.columns;
  auto* scales =
      add<bfloat16>(tensor.name + std::string(scales_suffix), {matrix.rows, matrix.groups()});
  const std::string name = tensor.name + integers_suffix(matrix.bits);
  const std::vector<Index> shape = {matrix.rows, integer_bytes_in_row(matrix)};
  auto* bytes = matrix.bits == 8 ? reinterpret_cast<std::uint8_t*>(add<std::int8_t>(name, shape))
                                 : add<std::uint8_t>(name, shape);
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index group = 0; group < matrix.groups(); ++group) *scales++ = matrix.scale(row, group);
    for (Index c = 0; c < matrix.columns; c += 8 / matrix.bits) {
      const int own = matrix.integer(row, c);
      *bytes++ = static_cast<std::uint8_t>(
          matrix.bits == 8 ? own : own + 8 + 16 * (matrix.integer(row, c + 1) + 8));
    }
  }
}

}  // namespace etch::detail
