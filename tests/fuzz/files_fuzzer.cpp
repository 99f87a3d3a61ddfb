// Any bytes must load or be refused with an `Error`. It covers each parser, and the Exif reader.
#include <etch/data/image.hpp>
#include <etch/io/load.hpp>

#include "io/formats.hpp"

namespace {

using namespace etch;
using namespace etch::detail;

/// Small files may rightly describe more, but those would only slow the search.
constexpr std::size_t most_bytes = 1 << 20;

void decode_all(Bytes bytes) {
  const Content content(bytes);
  for (const Stored& stored : parse_arrays(content)) {
    for (const DType type :
         {DType::f32, DType::f64, DType::i32, DType::i64, DType::u8, DType::boolean}) {
      if (!stored.flaw.empty() || !widens_to(stored.type, type) || stored.bytes() > most_bytes)
        continue;
      std::vector<std::byte> elements(stored.bytes() / stored.type.size * size_of(type) + 1);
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
