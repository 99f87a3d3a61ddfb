// Converting element types, and loading while the file changes or memory is short.
#include <sys/resource.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "child.hpp"
#include "support/folder.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;
namespace fs = std::filesystem;

namespace {

using Vector = Tensor<float, batch>;

template <class Raw>
std::string raw_bytes(const std::vector<Raw>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Raw)};
}

std::vector<char> npy(const std::string& type, const std::string& shape, const std::string& data,
                      const char* fortran_order = "False") {
  const std::string header = "{'descr': '" + type + "', 'fortran_order': " + fortran_order +
                             ", 'shape': (" + shape + ",)}";
  const std::string all =
      std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
  return {all.begin(), all.end()};
}

/// Loads the file as each type, and gives the names of those that take it.
std::string types_that_take(const std::vector<char>& file, const std::vector<double>& values) {
  std::string names;
  const auto attempt = [&]<class T>(T, const char* name) {
    try {
      const auto tensor = load<Tensor<T, batch>>(file);
      CHECK(std::vector<double>(tensor.values().begin(), tensor.values().end()) == values);
      names += name;
    } catch (const Error& error) {
      CHECK_THAT(error.what(), Catch::Contains("use cast"));
    }
  };
  attempt(bool{}, " bool");
  attempt(std::uint8_t{}, " u8");
  attempt(std::int32_t{}, " i32");
  attempt(std::int64_t{}, " i64");
  attempt(float{}, " f32");
  attempt(double{}, " f64");
  return names;
}

template <class Raw>
std::string types_that_take(const char* type) {
  const std::vector<Raw> ends = {std::numeric_limits<Raw>::lowest(), 1,
                                 std::numeric_limits<Raw>::max()};
  return types_that_take(npy(type, "3", raw_bytes(ends)), {ends.begin(), ends.end()});
}

/// Writes into the file itself, without cutting it short first.
void overwrite(const fs::path& path, const std::string& content) {
  std::ofstream(path, std::ios::binary | std::ios::in) << content;
}

}  // namespace

TEST_CASE("a type loads as every type that holds all its values, and as no other") {
  CHECK(types_that_take(npy("|b1", "3", {0, 1, 2}), {0, 1, 1}) == " bool u8 i32 i64 f32 f64");
  CHECK(types_that_take<std::uint8_t>("|u1") == " u8 i32 i64 f32 f64");
  CHECK(types_that_take<std::int8_t>("|i1") == " i32 i64 f32 f64");
  CHECK(types_that_take<std::uint16_t>("<u2") == " i32 i64 f32 f64");
  CHECK(types_that_take<std::int16_t>("<i2") == " i32 i64 f32 f64");
  CHECK(types_that_take<std::uint32_t>("<u4") == " i64 f64");
  CHECK(types_that_take<std::int32_t>("<i4") == " i32 i64 f64");
  CHECK(types_that_take<std::int64_t>("<i8") == " i64");
  CHECK(types_that_take<float>("<f4") == " f32 f64");
  CHECK(types_that_take<double>("<f8") == " f64");
}

TEST_CASE("every float16 loads exactly") {
  std::vector<std::uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  const Floats got = elements(load<Vector>(npy("<f2", "65536", raw_bytes(all))));
  CHECK(std::ranges::count_if(all, [&](int bits) {
          const int exponent = bits >> 10 & 31;
          const int fraction = bits & 1023;
          if (exponent == 31 && fraction != 0) return !std::isnan(got[bits]);
          const double size = exponent == 31  ? INFINITY
                              : exponent == 0 ? std::ldexp(fraction, -24)
                                              : std::ldexp(1024 + fraction, exponent - 25);
          return std::abs(got[bits]) != size || std::signbit(got[bits]) != (bits >= 1 << 15);
        }) == 0);
}

TEST_CASE("arrays that are read in many pieces come whole") {
  std::string column_major;
  for (int at = 0; at < 7 * 90 * 101; ++at) {
    const int place = at % 7 * 90 * 101 + at / 7 % 90 * 101 + at / (7 * 90);
    column_major += {static_cast<char>(place >> 8), static_cast<char>(place)};
  }
  const auto counts =
      load<Tensor<float, 7, 90, 101>>(npy(">u2", "7, 90, 101", column_major, "True"));
  Floats want(counts.values().size());
  std::iota(want.begin(), want.end(), 0);
  CHECK(std::ranges::equal(counts.values(), want));

  const auto deflated = load<Tensor<double, batch>>(ETCH_FIXTURES "/files/long.npz");
  REQUIRE(deflated.extent(0) == 75'000);
  int at = 0;
  CHECK(std::ranges::all_of(deflated.values(), [&](double value) { return value == at++ % 11; }));
}

TEST_CASE("a file that is written during a load is refused, and one that is replaced is not") {
  const Folder folder;
  const Vector old_values = full<Vector>(1, {batch = 20'000});
  const Vector new_values = full<Vector>(2, {batch = 20'000});
  for (const char* name : {"a.safetensors", "a.npy", "a.npz"}) {
    CAPTURE(name);
    const fs::path path = folder.path / name;
    save(path, new_values);
    const std::string new_content = content_of(path);
    Vector target;
    const auto load_while = [&](const std::function<void()>& change) {
      save(path, old_values);
      target = Vector{};
      load(path, target, {.rename = [&](const std::string&) { return change(), "tensor"; }});
    };
    const std::function<void()> writes[] = {
        [&] { fs::resize_file(path, 0); }, [&] { fs::resize_file(path, 50'000); },
        [&] { overwrite(path, new_content); },
        [&] { std::ofstream(path, std::ios::binary) << new_content; },
        [&] {
          const auto time = fs::last_write_time(path);
          overwrite(path, new_content);
          fs::last_write_time(path, time);
        }};
    for (const auto& change : writes) {
      CHECK_ERROR(load_while(change), "changed while it was being read");
      CHECK(target.extent(0) == 0);
    }
    const std::function<void()> harmless[] = {[&] { save(path, new_values); },
                                              [&] { fs::remove(path); },
                                              [&] { fs::rename(path, folder.path / "earlier"); },
                                              [&] { fs::permissions(path, fs::perms::owner_all); }};
    for (const auto& change : harmless) {
      load_while(change);
      CHECK(std::ranges::equal(target.values(), old_values.values()));
    }
  }
}

TEST_CASE("a picture that another thread keeps rewriting loads whole or is refused") {
  const Folder folder;
  const fs::path path = folder.path / "a.png";
  const std::string content = content_of(ETCH_FIXTURES "/files/palette.png");
  const auto want = elements(data::load_image(std::span(content)));
  std::atomic<bool> writing = true;
  const std::jthread writer([&] {
    for (int k = 0; k < 200; ++k) std::ofstream(path, std::ios::binary) << content;
    writing = false;
  });
  while (writing) {
    try {
      const auto image = data::load_image(path);
      REQUIRE(elements(image) == want);
    } catch (const Error& error) {
      REQUIRE_THAT(error.what(), Catch::Matches(".*(No such file|is empty|changed while).*"));
    }
  }
  CHECK(elements(data::load_image(path)) == want);
}

// AddressSanitizer ends the process itself when `new` fails.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ETCH_TEST_ASAN
#endif
#endif
#if !defined(ETCH_TEST_ASAN) && !defined(__SANITIZE_ADDRESS__)
TEST_CASE("running out of memory is an Error") {
  const Folder folder;
  constexpr std::int64_t side = 1 << 14;
  const auto big = zeros<data::Image<1>>({data::height = side, data::width = side});
  std::ignore = big.values();
  std::string photo = content_of(ETCH_FIXTURES "/files/orientation2.jpg");
  photo.replace(photo.find("\xff\xc0") + 5, 4, "\x3f\x01\x3f\x01");  // its height and width
  photo.resize(1 << 16);
  const std::vector<char> header = npy("<f2", std::to_string(side * side), "");
  std::ofstream(folder.path / "a.npy", std::ios::binary).write(header.data(), std::ssize(header));
  fs::resize_file(folder.path / "a.npy", header.size() + 2 * side * side);

  const std::function<void()> hungry[] = {
      [&] { std::ignore = load<Vector>(folder.path / "a.npy"); },
      [&] { std::ignore = data::load_image(std::span(photo)); },
      [&] { data::save_image(folder.path / "b.png", big); },
      [&] { save(folder.path / "b.npz", big); }, [&] { to_bytes(big); }};
  for (const auto& work : hungry) {
    const std::string outcome = in_child([&] {
      rlim_t pages = 0;
      std::ifstream("/proc/self/statm") >> pages;
      const rlim_t most = pages * getpagesize() + (8 << 20);
      const rlimit limit{most, most};
      setrlimit(RLIMIT_AS, &limit);
      work();
    });
    CHECK_THAT(outcome, Catch::Contains("out of memory"));
  }
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 1);
}
#endif
