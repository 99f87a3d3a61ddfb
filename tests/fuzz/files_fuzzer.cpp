// Any bytes must load or be refused with an `Error`. It covers each parser, and the Exif reader.
#include <etch/data/image.hpp>
#include <etch/io/load.hpp>
#include <etch/kernels/quantized.hpp>

#include "io/archive.hpp"

namespace {

using namespace etch;
using namespace etch::detail;

/// Small files may rightly describe more, but those would only slow the search.
constexpr std::size_t most_bytes = 1 << 20;

void decode_all(Bytes bytes) {
  const Content content(bytes);
  const Archive archive(content);
  for (const Stored& stored : archive.arrays()) {
    for (int number = 0; number < static_cast<int>(DType::count); ++number) {
      const auto type = static_cast<DType>(number);
      if (!stored.flaw.empty() || !loads_as(stored.type, type) || stored.bytes() > most_bytes ||
          (is_quantized(type) && stored.shape.size() != 2)) {
        continue;
      }
      std::vector<std::byte> elements(stored.bytes() == 0 ? 1 : array_bytes(type, stored.shape));
      decode(stored, type, elements.data());
    }
  }
}

template <class Allowed, class F>
void attempt(const F& f) {
  try {
    f();
  } catch (const Allowed&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Bytes bytes = std::as_bytes(std::span(data, size));
  std::tuple<Tensor<float, batch, length + 1>, Scalar<std::int64_t>> tree;
  attempt<Refusal>([&] { decode_all(bytes); });
  attempt<Error>([&] { load(bytes, tree, {.partial = true}); });
  attempt<Error>([&] { load(bytes, std::get<0>(tree)); });
  attempt<Error>([&] { std::ignore = data::load_image(bytes); });
  if (as_text(bytes).starts_with("\x89PNG"))  // which alone has 16-bit samples
    attempt<Error>([&] { std::ignore = data::load_image<4, std::int32_t>(bytes); });
  return 0;
}
