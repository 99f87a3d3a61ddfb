#include <boost/crc.hpp>

#include "support/dice.hpp"
#include "support/folder.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Samples = std::vector<std::int32_t>;

enum ColourType : std::uint8_t {
  grey = 0,
  colour = 2,
  palette = 3,
  grey_alpha = 4,
  colour_alpha = 6
};

std::string big_endian(Index number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> 8 * bytes);
  return text;
}

std::string chunk(const char* name, const std::string& data) {
  const std::string body = name + data;
  boost::crc_32_type crc;
  crc.process_bytes(body.data(), body.size());
  return big_endian(std::ssize(data), 4) + body + big_endian(crc.checksum(), 4);
}

/// A zlib stream of one uncompressed block.
std::string zlib_stream(const std::string& data) {
  Index sum = 1;
  Index sum_of_sums = 0;
  for (const unsigned char byte : data) sum_of_sums += sum += byte;
  std::string length = big_endian(~std::ssize(data) * 65536 + std::ssize(data), 4);
  std::ranges::reverse(length);
  return "\x78\x01\x01" + length + data + big_endian(sum_of_sums % 65521, 2) +
         big_endian(sum % 65521, 2);
}

struct Png {
  int height, width;
  ColourType type;
  int depth;
  Samples samples;
  bool interlaced = false;
  std::string before = {}, after = {};  // chunks around the pixels

  [[nodiscard]] int channels() const {
    return (type == colour || type == colour_alpha ? 3 : 1) + (type >= grey_alpha ? 1 : 0);
  }

  [[nodiscard]] std::string rows(int top, int left, int down, int right) const {
    std::string data;
    for (int y = top; y < height && left < width; y += down) {
      data += '\0';  // no filter
      int bits = 0;
      for (int x = left; x < width; x += right) {
        for (int c = 0; c < channels(); ++c) {
          for (int bit = depth; bit-- > 0; ++bits) {
            if (bits % 8 == 0) data += '\0';
            const int value = samples[(y * width + x) * channels() + c] >> bit & 1;
            data.back() = static_cast<char>(data.back() | value << (7 - bits % 8));
          }
        }
      }
    }
    return data;
  }

  [[nodiscard]] std::vector<char> file() const {
    const std::string data = !interlaced ? rows(0, 0, 1, 1)
                                         : rows(0, 0, 8, 8) + rows(0, 4, 8, 8) + rows(4, 0, 8, 4) +
                                               rows(0, 2, 4, 4) + rows(2, 0, 4, 2) +
                                               rows(0, 1, 2, 2) + rows(1, 0, 2, 1);
    const std::string header = big_endian(width, 4) + big_endian(height, 4) + big_endian(depth, 1) +
                               big_endian(type, 1) + big_endian(interlaced ? 1 : 0, 3);
    const std::string all = "\x89PNG\r\n\x1a\n" + chunk("IHDR", header) + before +
                            chunk("IDAT", zlib_stream(data)) + after + chunk("IEND", "");
    return {all.begin(), all.end()};
  }
};

template <int Channels, class T = std::uint8_t>
Samples loaded(const Png& png) {
  const auto image = data::load_image<Channels, T>(png.file());
  return {image.values().begin(), image.values().end()};
}

/// Gives the picture a palette if it needs one, and perhaps a tRNS chunk. The result is the planes
/// of red, green, blue and opacity that it then stands for.
Samples add_colour_chunks(Png& png, Dice& dice) {
  const int most = (1 << png.depth) - 1;
  const int white = std::max(most, 255);
  std::string colours;
  std::string transparency;
  if (png.type == palette) {
    for (int k = 0; k <= most; ++k) colours += big_endian(dice.below(1 << 24), 3);
    for (int k = dice.below(2) * dice.below(most + 2); k > 0; --k)
      transparency += big_endian(dice.below(256), 1);
    png.before += chunk("PLTE", colours);
  } else if (png.type < grey_alpha && dice.one_in(2)) {
    for (int c = 0; c < png.channels(); ++c) transparency += big_endian(png.samples[c], 2);
  }
  if (!transparency.empty()) png.before += chunk("tRNS", transparency);

  const int area = png.height * png.width;
  Samples planes(std::size_t{4} * area);
  for (int k = 0; k < area; ++k) {
    const auto pixel = std::span(png.samples).subspan(Index{k} * png.channels(), png.channels());
    for (int c = 0; c < 3; ++c) {
      planes[c * area + k] = png.type == palette
                                 ? static_cast<std::uint8_t>(colours[3 * pixel[0] + c])
                                 : pixel[pixel.size() < 3 ? 0 : c] * (white / most);
    }
    int& opacity = planes[3 * area + k] = png.type >= grey_alpha ? pixel.back() : white;
    if (png.type == palette && pixel[0] < std::ssize(transparency))
      opacity = static_cast<std::uint8_t>(transparency[pixel[0]]);
    if (png.type != palette && !transparency.empty() &&
        std::equal(pixel.begin(), pixel.end(), png.samples.begin()))
      opacity = 0;
  }
  return planes;
}

template <class T>
void check_planes(const Png& png, const Samples& planes) {
  const std::size_t area = planes.size() / 4;
  CHECK(loaded<4, T>(png) == planes);
  CHECK(loaded<3, T>(png) == Samples(planes.data(), &planes[3 * area]));
  Samples luma(area);
  for (std::size_t k = 0; k < area; ++k) {
    luma[k] = static_cast<int>(
        (19595L * planes[k] + 38470L * planes[area + k] + 7471L * planes[2 * area + k] + 32768) >>
        16);
  }
  CHECK(loaded<1, T>(png) == luma);
}

}  // namespace

TEST_CASE("every kind of PNG gives its stored samples, whatever its gamma") {
  const std::pair<ColourType, int> kinds[] = {
      {grey, 1},    {grey, 2},       {grey, 4},        {grey, 8},         {grey, 16},
      {palette, 1}, {palette, 2},    {palette, 4},     {palette, 8},      {colour, 8},
      {colour, 16}, {grey_alpha, 8}, {grey_alpha, 16}, {colour_alpha, 8}, {colour_alpha, 16}};
  for (int seed = 0; seed < 180; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const auto [type, depth] = kinds[seed % std::size(kinds)];
    Png png{1 + dice.below(11), 1 + dice.below(11), type, depth, {}, seed % 2 == 1};
    png.samples.resize(Index{png.height} * png.width * png.channels());
    for (int& sample : png.samples) sample = dice.below(1 << depth);
    png.before = chunk("gAMA", big_endian(dice.pick({35'000, 100'000, 250'000}), 4));
    Samples planes = add_colour_chunks(png, dice);
    check_planes<std::int32_t>(png, planes);
    for (int& sample : planes) sample >>= depth == 16 ? 8 : 0;
    check_planes<std::uint8_t>(png, planes);
  }
}

TEST_CASE("16-bit labels load whole, and never as zeros") {
  for (const Samples& labels : {Samples{0, 1, 2, 3}, {65535, 65535, 65535, 7}, {1, 2, 300, 1000}}) {
    const Png png{2, 2, grey, 16, labels};
    CHECK(loaded<1, std::int64_t>(png) == labels);
    CHECK(loaded<1, float>(png) == labels);
    CHECK_ERROR(loaded<1>(png), "load_image<1, std::int32_t>");
  }
  CHECK(loaded<1>({2, 2, grey, 16, {0, 65535, 0, 0}}) == Samples{0, 255, 0, 0});
  CHECK(loaded<1>({2, 2, grey, 16, {0, 255, 511, 40'000}}) == Samples{0, 0, 1, 156});
}

TEST_CASE("a PNG is turned upright by an eXIf chunk before or after its pixels") {
  const Samples upright[] = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                             {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                             {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int trial = 0; trial < 64; ++trial) {
    CAPTURE(trial);
    const int way = 1 + trial % 8;
    const bool little_endian = (trial & 8) != 0;
    std::string exif = (trial & 16) != 0 ? std::string("Exif\0\0", 6) : "";
    exif += little_endian ? "II" : "MM";
    // The TIFF header, and a directory of one entry, as pairs of a number and its size.
    for (const auto& [number, size] :
         {std::pair{42, 2}, {8, 4}, {1, 2}, {0x112, 2}, {3, 2}, {1, 4}, {way, 2}, {0, 6}}) {
      std::string bytes = big_endian(number, size);
      if (little_endian) std::ranges::reverse(bytes);
      exif += bytes;
    }
    Png png{2, 3, grey, 16, upright[0]};
    (trial < 32 ? png.before : png.after) = chunk("eXIf", exif);
    CHECK(loaded<1, std::int32_t>(png) == upright[way - 1]);
    CHECK(data::load_image<1, std::int32_t>(png.file()).extent(1) == (way < 5 ? 2 : 3));
  }
  CHECK(loaded<1>({2, 3, grey, 8, upright[0], false, chunk("eXIf", "MM")}) == upright[0]);
}

TEST_CASE("a PNG that is cut or has a wrong bit anywhere is refused") {
  const Png png{
      2, 2, grey, 8, {1, 2, 3, 4}, false, chunk("tRNS", big_endian(1, 2)), chunk("eXIf", "MM")};
  const std::vector<char> whole = png.file();
  for (std::size_t at = 1; at < whole.size(); ++at) {
    CAPTURE(at);
    CHECK_ERROR(data::load_image(std::span(whole).first(at)), "truncated");
    std::vector<char> damaged = whole;
    damaged[at] ^= 4;
    CHECK_THROWS_AS(data::load_image(damaged), Error);
  }
}

TEST_CASE("a picture may be over a million pixels wide or high") {
  const Folder folder;
  for (const Sizes& sizes : {Sizes{data::height = 1, data::width = 1'000'001},
                             Sizes{data::height = 1'000'001, data::width = 1}}) {
    auto image = zeros<data::Image<1>>(sizes);
    image.mutable_values().back() = 9;
    data::save_image(folder.path / "a.png", image);
    const auto back = data::load_image<1>(folder.path / "a.png");
    CHECK(back.extent(1) == image.extent(1));
    CHECK(std::ranges::equal(back.values(), image.values()));
  }
}
