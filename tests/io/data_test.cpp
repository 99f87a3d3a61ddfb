#include "support/folder.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

const std::string files = ETCH_FIXTURES "/files/";

/// The largest error at the middles of the red, green, blue and white quarters.
int quarters_error(const data::Image<>& image) {
  REQUIRE(image.extent(1) == 32);
  REQUIRE(image.extent(2) == 64);
  int largest = 0;
  for (int quarter = 0; quarter < 4; ++quarter) {
    for (int c = 0; c < 3; ++c) {
      const int want = quarter == c || quarter == 3 ? 255 : 0;
      largest =
          std::max(largest, std::abs(image(c, 8 + quarter / 2 * 16, 16 + quarter % 2 * 32) - want));
    }
  }
  return largest;
}

}  // namespace

TEST_CASE("batches hold every sample once, with its label") {
  const Tensor labels = arange<Tensor<std::int64_t, 10>>();
  const auto rows = ones<Tensor<float, batch, length>>({batch = 10, length = 3});
  const Tensor<float, batch> numbers = cast<float>(labels);
  const auto pass = [&](const auto& batches) {
    Integers seen;
    for (const auto& [x, y] : batches) {
      CHECK(distance(mean<1>(x), cast<float>(y)) == 0);
      CHECK(x.extent(0) == (seen.size() < 8 ? 4 : 2));
      seen.insert(seen.end(), y.values().begin(), y.values().end());
    }
    return seen;
  };
  const Tensor samples = rows * unsqueeze<1>(numbers);
  CHECK(pass(data::Batches(4, samples, labels)) == elements(labels));
  Rng rng{1};
  Rng same = rng;
  const Integers first = pass(data::Batches(4, rng, samples, labels));
  CHECK(std::ranges::is_permutation(first, elements(labels)));
  CHECK(first != pass(data::Batches(4, rng, samples, labels)));
  CHECK(first == pass(data::Batches(4, same, samples, labels)));

  CHECK(data::Batches(4, rng, Tensor<float, batch>{}).size() == 0);
  CHECK_ERROR(data::Batches(0, labels), "batch size is 0");
  CHECK_ERROR(data::Batches(4, labels, Tensor<float, 9>{}), "9 samples");
  CHECK_ERROR(data::Batches(4, labels)[3], "no batch 3");
}

TEST_CASE("pictures load upright and in plain colours, however they were saved") {
  CHECK(quarters_error(data::load_image(files + "palette.png")) == 0);
  CHECK(quarters_error(data::load_image(files + "inks.jpg")) < 4);
  for (int way = 2; way <= 8; ++way) {
    CAPTURE(way);
    CHECK(quarters_error(data::load_image(files + "orientation" + std::to_string(way) + ".jpg")) <
          4);
  }
  CHECK(elements(data::load_image<1>(files + "deep.png")) ==
        elements(data::load_image<1>(files + "palette.png")));
}

TEST_CASE("a saved picture comes back, and a broken one is refused") {
  const Folder folder;
  Rng rng{0};
  const Tensor noise = cast<std::uint8_t>(256 * uniform<Tensor<float, 4, 5, 7>>(rng));
  data::save_image(folder.path / "a.png", noise);
  CHECK(elements(data::load_image<4>(folder.path / "a.png")) == elements(noise));
  data::save_image(folder.path / "a.png", slice<0, 0, 1>(noise));
  CHECK(elements(data::load_image<1>(folder.path / "a.png")) == elements(slice<0, 0, 1>(noise)));
  CHECK_ERROR(data::save_image(folder.path / "a.png", slice<0, 0, 2>(noise)), "[2, 5, 7]");

  for (const char* name : {"palette.png", "orientation2.jpg", "orientation3.jpg"}) {
    const std::string whole = content_of(files + name);
    for (const std::size_t size : {std::size_t{20}, whole.size() / 2, whole.size() - 20}) {
      CHECK_ERROR(data::load_image(std::span(whole).first(size)), "truncated");
    }
  }
  CHECK_ERROR(data::load_image(files + "deflated.npz"), "deflated.npz\": it is not a PNG or JPEG");
}
