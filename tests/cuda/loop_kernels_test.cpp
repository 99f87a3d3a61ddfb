// The device's loops, and its kernels along an axis, on seeded random geometries.
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/copy.hpp>
#include <etch/kernels/host/axis.hpp>
#include <numeric>

#include "device_arrays.hpp"

using namespace test;

namespace {

using Doubles = std::vector<double>;
using Role = LoopOperand::Role;

AxisShape random_lines(Dice& dice) {
  const auto side = [&] { return dice.pick<Index>({1, 1, 3, 8, 10, 37}); };
  const AxisShape shape{side(), 1, side()};
  const Index longest = 30'000 / (shape.outer * shape.inner);
  return {shape.outer, std::min(longest, dice.pick<Index>({1, 3, 7, 40, 300, 2500, 30'000})),
          shape.inner};
}

Layout random_sizes(Dice& dice) {
  Layout sizes{static_cast<int>(dice.between(0, 4))};
  for (Index a = 0, room = 40'000; a < sizes.rank; room /= std::max<Index>(sizes.sizes[a++], 1))
    sizes.sizes[a] = std::min(
        room, dice.pick<Index>({0, 1, 1, 2, 3, 4, 8, 8, 9, 12, 49, 70, 256, 1001, 30'000}));
  std::shuffle(sizes.sizes, sizes.sizes + sizes.rank, dice.engine());
  return sizes;
}

/// Its axes are in any order, perhaps backwards or with gaps. `end` becomes the elements that it
/// needs.
Layout random_layout(Dice& dice, Layout layout, Index& end) {
  AxisOrder order = row_major;
  if (dice.one_in(2)) std::shuffle(order.begin(), order.begin() + layout.rank, dice.engine());
  layout.offset = dice.pick<Index>({0, 0, 0, 1, 4});
  end = 1;
  for (int place = layout.rank - 1; place >= 0; --place) {
    const int a = order[place];
    layout.strides[a] = end *= dice.one_in(9) ? 2 : 1;
    if (dice.one_in(9) && layout.sizes[a] > 0) {
      layout.offset += (layout.sizes[a] - 1) * end;
      layout.strides[a] = -end;
    }
    end *= std::max<Index>(layout.sizes[a], 1);
  }
  end += 4;
  return layout;
}

/// Of element `i` of a space, in row-major order.
Index offset_of(const Layout& layout, Index i) {
  Index offset = layout.offset;
  for (int a = layout.rank - 1; a >= 0; i /= layout.sizes[a--])
    offset += i % layout.sizes[a] * layout.strides[a];
  return offset;
}

template <class From, class To>
void check_copy(Dice& dice) {
  const Layout sizes = random_sizes(dice);
  Index ends[2] = {};
  const Layout from = random_layout(dice, sizes, ends[0]);
  const Layout to = random_layout(dice, sizes, ends[1]);
  Shared<From> source(ends[0]);
  for (From& value : source) value = static_cast<From>(dice.real(0, 100));
  Shared<To> target(ends[1], To{101});
  std::vector<To> want(target.begin(), target.end());
  for (Index i = 0; i < sizes.count(); ++i) want[offset_of(to, i)] = source[offset_of(from, i)];
  cuda::Copy(dtype_of<From>, from, dtype_of<To>, to)
      .run(nullptr, &source[from.offset], &target[to.offset]);
  wait();
  CHECK(largest_error(target, want) == 0);
}

void run_reduction(const cuda::Loop& loop, std::initializer_list<std::byte*> data) {
  auto scratch = room(cuda::loop_parts_bytes);
  Shared<unsigned> arrivals(cuda::loop_arrivals);
  loop.run({data.begin(), nullptr, nullptr, scratch.data(), arrivals.data()});
  wait();
  CHECK(std::ranges::count(arrivals, 0U) == cuda::loop_arrivals);
}

template <class T>
void check_sum(Dice& dice) {
  const Layout sizes = random_sizes(dice);
  const auto axes = static_cast<unsigned>(dice.between(0, (1 << sizes.rank) - 1));
  Layout kept = sizes;
  for (int a = 0; a < sizes.rank; ++a) kept.sizes[a] = (axes >> a & 1U) != 0 ? 1 : sizes.sizes[a];
  Index ends[2] = {};
  const Layout from = random_layout(dice, sizes, ends[0]);
  const Layout results = random_layout(dice, kept, ends[1]);
  const Layout to = results.broadcast_to(sizes);
  Shared<T> source(ends[0]);
  for (T& value : source) value = static_cast<T>(dice.between(-9, 99));
  Shared<T> target(ends[1], T{-7});
  std::vector<T> want(target.begin(), target.end());
  for (Index i = 0; i < kept.count(); ++i) want[offset_of(results, i)] = 0;
  for (Index i = 0; i < sizes.count(); ++i) want[offset_of(to, i)] += source[offset_of(from, i)];
  LoopShape shape{{sizes.rank, {}, axes},
                  2,
                  {{Role::input, dtype_of<T>}, {Role::output, dtype_of<T>, Reducer::sum}}};
  std::ranges::copy(sizes.sizes, shape.space.sizes);
  std::ranges::copy(from.strides, shape.list[0].strides);
  std::ranges::copy(to.strides, shape.list[1].strides);
  run_reduction({cuda::reduction_kernel(Reducer::sum, dtype_of<T>), shape},
                {bytes_of(source, from.offset), bytes_of(target, to.offset)});
  CHECK(largest_error(target, want) == 0);
}

}  // namespace

TEST_CASE("a multiplication divides every position exactly") {
  for_seeds(2000, [](Dice& dice) {
    const Index divisor = dice.between(1, Index{1} << dice.between(0, 31));
    const Index last = cuda::position_limit - 1;
    for (const Index position :
         {dice.between(0, last), last, last / divisor * divisor, divisor - 1}) {
      auto quotient = static_cast<unsigned>(position);
      const unsigned remainder = cuda::Divisor(divisor).split(quotient);
      REQUIRE((quotient == position / divisor && remainder == position % divisor));
    }
  });
}

TEST_CASE("a copy is right between any strides, and touches nothing else") {
  for_seeds(60, [](Dice& dice) {
    check_copy<float, float>(dice);
    check_copy<std::uint8_t, std::uint8_t>(dice);
    check_copy<double, double>(dice);
    check_copy<float, etch::bfloat16>(dice);
    check_copy<etch::float16, float>(dice);
  });
}

TEST_CASE("a sum is right over any axes and strides", "[reduces]") {
  for_seeds(150, [](Dice& dice) {
    check_sum<float>(dice);
    if (dice.one_in(3)) check_sum<double>(dice);
    if (dice.one_in(3)) check_sum<std::int32_t>(dice);
  });
}

TEST_CASE("a sum of floats stays accurate, however many a thread takes", "[reduces]") {
  constexpr Index rows = 6000;
  constexpr Index columns = 4096;  // so many that few threads share each
  Shared<float> tenths(columns, 0.1F);
  tenths[1] = INFINITY;
  Shared<float> sums(columns);
  const LoopShape shape{{2, {rows, columns}, 1},
                        2,
                        {{Role::input, DType::f32, Reducer::none, {0, 1}},
                         {Role::output, DType::f32, Reducer::sum, {0, 1}}}};
  run_reduction({cuda::reduction_kernel(Reducer::sum, DType::f32), shape},
                {bytes_of(tenths), bytes_of(sums)});
  CHECK(sums[0] == Approx(rows * double{0.1F}).epsilon(1.2e-7));
  CHECK(sums[1] == INFINITY);
}

TEST_CASE("argmax and running totals are right along any axis", "[reduces]") {
  for_seeds(40, [](Dice& dice) {
    const AxisShape s = random_lines(dice);
    CAPTURE(s.outer, s.size, s.inner);
    const Index lines = s.outer * s.inner;
    auto x = shared<float>(dice.reals<float>(lines * s.size));
    for (float& value : x) value = std::round(300 * value) + 0x1p20F;

    const bool reverse = dice.one_in(2);
    std::vector<float> want(x.size());
    host::cumsum(DType::f32, s, reverse, x.data(), want.data(), 1);
    Shared<float> running(x.size());
    auto scratch = room(cuda::cumsum_scratch_bytes);
    cuda::cumsum(context(), DType::f32, s, reverse, x.data(), running.data(), scratch.data());
    wait();
    CHECK(largest_error(running, want) == 0);

    for (float& value : x) value = dice.one_in(2000) ? NAN : value;
    std::vector<Index> places(lines);
    host::argmax(DType::f32, s, x.data(), places.data(), 1);
    Shared<Index> found(lines);
    run_reduction(cuda::argmax_loop(DType::f32, s), {bytes_of(x), bytes_of(found), bytes_of(x)});
    CHECK(largest_error(found, places) == 0);
  });
}

TEST_CASE("scattered values are added in the order of their picks") {
  for_seeds(24, [](Dice& dice) {
    const Lookup shape{
        {dice.between(1, 3), dice.between(1, 20) * dice.between(1, 2), dice.between(1, 2)},
        dice.pick<Index>({0, 5, 5, 33, 2000})};
    const AxisShape& s = shape.table;
    const auto values = shared<double>(dice.reals<double>(s.outer * shape.picks * s.inner));
    Shared<Index> indices(values.size());
    for (Index& index : indices) index = dice.between(0, s.size - 1);
    Doubles want(s.outer * s.size * s.inner);
    host::scatter<true>(DType::f64, s, shape.picks, values.data(), indices.data(), want.data(), 1);
    Shared<double> table(want.size(), 99);
    auto scratch = room(cuda::scatter_scratch_bytes(shape));
    cuda::scatter(context(), DType::f64, shape, true, values.data(), indices.data(), table.data(),
                  scratch.data());
    wait();
    CHECK(largest_error(table, want) == 0);
  });
}

TEST_CASE("offsets beyond 2^31 elements are right") {
  constexpr Index far = (Index{1} << 31) + 5;
  void* memory = nullptr;
  cuda::check(cudaMalloc(&memory, far + 3), "cudaMalloc");
  const std::unique_ptr<void, cudaError_t (*)(void*)> owner(memory, cudaFree);
  Shared<std::uint8_t> near{1, 2, 3, 40, 50, 60};
  cuda::Copy(DType::u8, {2, 0, {2, 3}, {3, 1}}, DType::u8, {2, 0, {2, 3}, {far, 1}})
      .run(nullptr, near.data(), memory);
  const LoopShape sums{{2, {2, 3}, 1},
                       2,
                       {{Role::input, DType::u8, Reducer::none, {far, 1}},
                        {Role::output, DType::u8, Reducer::sum, {0, 1}}}};
  run_reduction({cuda::reduction_kernel(Reducer::sum, DType::u8), sums},
                {static_cast<std::byte*>(memory), bytes_of(near)});
  const Shared<Index> index{far + 2};
  cuda::gather(context(), DType::u8, {{1, far + 3, 1}, 1}, memory, index.data(), near.data() + 3);
  wait();
  CHECK(near == Shared<std::uint8_t>{41, 52, 63, 60, 50, 60});
}

// An emulator takes minutes over these, so they run only when they are named.
TEST_CASE("loops with more positions than 32 bits count are right", "[.huge]") {
  constexpr Index rows = (Index{1} << 15) + 1;
  constexpr Index columns = Index{1} << 16;
  Shared<std::int32_t> line(rows + columns);
  std::iota(line.begin(), line.end(), -rows - 7);
  Shared<std::int32_t> total(1);
  const LoopShape sum{
      {2, {rows, columns}, 3},
      2,
      {{Role::input, DType::i32, Reducer::none, {1, 1}}, {Role::output, DType::i32, Reducer::sum}}};
  run_reduction({cuda::reduction_kernel(Reducer::sum, DType::i32), sum},
                {bytes_of(line), bytes_of(total)});
  const Index want = rows * columns * (rows + columns - 2) / 2 - rows * columns * (rows + 7);
  CHECK(total[0] == static_cast<std::int32_t>(want));

  constexpr Index count = (Index{1} << 30) + 77;
  Shared<std::uint8_t> filled(count + 1);
  const Shared<std::uint8_t> seven{7};
  cuda::Copy(DType::u8, {1, 0, {count}, {0}}, DType::u8, {1, 0, {count}, {1}})
      .run(nullptr, seven.data(), filled.data());
  wait();
  CHECK(std::ranges::find(filled, 0) == filled.end() - 1);
}
