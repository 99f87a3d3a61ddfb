// 16-bit and quantised tensors in files, and checkpoints in several files.
#include "support/folder.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

template <class W>
struct Net {
  ETCH_MODULE(Net, (nn::Linear<37, 19, W>, fc));
};

/// What tests/fixtures/quantized.safetensors holds.
struct Both {
  ETCH_MODULE(Both, (nn::Linear<33, 2, NoBias, Quantized<8>>, eight), (nn::Linear<33, 2, NoBias, Quantized<4>>, four));
};

struct First {
  ETCH_MODULE(First, (Tensor<float, 2>, a));
};
struct Second {
  ETCH_MODULE(Second, (Tensor<float, 1>, b), (Tensor<float, 2>, a));
};

void write(const std::filesystem::path& path, const std::string& text) {
  std::ofstream(path, std::ios::binary) << text;
}

}  // namespace

TEMPLATE_TEST_CASE("each format gives back the same weights", "", bfloat16, float16, Quantized<8>,
                   Quantized<4>) {
  Rng rng{1};
  const auto net = nn::init<Net<TestType>>(rng);
  for (const Format format : {Format::safetensors, Format::npz}) {
    const auto bytes = to_bytes(net, format);
    CHECK(to_bytes(load<Net<TestType>>(bytes)) == to_bytes(net));
    CHECK(distance(load<Net<float>>(bytes).fc.weight, cast<float>(net.fc.weight)) == 0);
  }
}

TEST_CASE("load rounds only into 16-bit and quantised tensors") {
  const auto doubles = to_bytes(Tensor<double, 2>{1 + 0x1p-9, 1e6});
  CHECK(elements(load<Tensor<bfloat16, 2>>(doubles)) == std::vector<bfloat16>{1, 999424});
  CHECK_ERROR((load<Tensor<float16, 2>>(doubles)), "too large for float16");
  CHECK_ERROR((load<Tensor<float, 2>>(doubles)), "float64 in the file");
  CHECK(elements(load<Tensor<std::int8_t, 2>>(to_bytes(
            Tensor<std::int8_t, 2>{-128, 5}, Format::npy))) == std::vector<std::int8_t>{-128, 5});
  CHECK_ERROR((load<Tensor<std::int8_t, 1>>(to_bytes(Tensor<std::uint8_t, 1>{200}))),
              "uint8 in the file");
  CHECK_ERROR((load<Tensor<Quantized<8>, 1, 1>>(to_bytes(Tensor<int, 1, 1>{}))),
              "int32 in the file");
  CHECK_ERROR(to_bytes(Tensor<Quantized<8>, 1, 1>{}, Format::npy), "npy cannot hold");
}

TEST_CASE("a large matrix is quantised piece by piece, from a compressed file too") {
  using Real = Tensor<float, batch, 100>;
  using Small = Tensor<Quantized<8>, batch, 100>;
  Rng rng{2};
  const auto real = uniform<Real>(rng, {batch = 1500});
  for (const Format format : {Format::safetensors, Format::npz, Format::npy})
    CHECK(distance(cast<float>(load<Small>(to_bytes(real, format))), real) < 0.004);
  const auto eight = load<Small>(to_bytes(real));
  CHECK(distance(cast<float>(load<Tensor<Quantized<4>, batch, 100>>(to_bytes(eight))), real) <
        0.07);
}

TEST_CASE("quantised weights that an earlier etch saved still load, and damaged ones are refused") {
  const auto both = load<Both>(ETCH_FIXTURES "/quantized.safetensors");
  const Tensor counts = arange<Tensor<float, 2, 33>>();
  const Tensor<float, 2, 2> scales{{0.5, 2}, {-1, 0.25}};
  const Tensor each = index_select<1>(scales, floor_divide(arange<Tensor<std::int64_t, 33>>(), 32));
  CHECK(distance(cast<float>(both.eight.weight), (3 * counts - 100) * each) == 0);
  CHECK(distance(cast<float>(both.four.weight), (remainder(counts, 16) - 8) * each) == 0);

  std::string bytes = content_of(ETCH_FIXTURES "/quantized.safetensors");
  bytes.replace(bytes.find("four.weight:scales"), 4, "nine");
  CHECK_ERROR(load<Both>(std::span(bytes)),
              "the parts of the quantised \"four.weight\" do not fit together");
}

TEST_CASE("an index names the files of a checkpoint") {
  const Folder folder;
  save(folder.path / "1.safetensors", First{{1, 2}});
  save(folder.path / "2.safetensors", Second{{3}, {9, 9}});
  const auto index = folder.path / "model.safetensors.index.json";
  const auto with_b_in = [&](const std::string& file) {
    write(index,
          "\xEF\xBB\xBF{\r\n \"metadata\": {\"total_size\": 12},\r\n \"weight_map\": {\"a\": "
          "\"1.safetensors\", \"b\": " +
              file + "}\r\n}");
    return load<Second>(index);
  };
  const Second whole = with_b_in(R"("2.safetensors")");
  CHECK(elements(concat<0>(whole.a, whole.b)) == Floats{1, 2, 3});
  CHECK(load<Tensor<float, 1>>(index, "b").item() == 3);
  const std::string text = content_of(index);
  CHECK_ERROR(load<Second>(std::span(text)), "load it by its name");
  CHECK_ERROR(with_b_in(R"("3.safetensors")"), "the shard \"3.safetensors\": No such file");
  CHECK_ERROR(with_b_in(R"("1.safetensors")"), "it lacks \"b\"");
  CHECK_ERROR(with_b_in(R"("../2.safetensors")"), "does not lie in the index's folder");
  CHECK_ERROR(with_b_in("7"), "must give a file's name");
  CHECK_ERROR(with_b_in("\""), "not valid JSON");
}
