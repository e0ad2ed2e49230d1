// The one matrix product that every kernel is made of.
//
// It is written with the vector types that GCC and Clang offer on every processor. The build compiles it once
// for each instruction set, and says how wide that set's vectors are and how many registers it has.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace sparring {

using Index = std::ptrdiff_t;
using Offsets = std::vector<Index>;

constexpr Index kLanes = VECTOR_LANES;
using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));
using Unaligned __attribute__((aligned(alignof(float)))) = Vector;

// A tile of the result is summed in registers. Six rows of this many vectors take three quarters of them.
constexpr Index kPanelWidth = VECTOR_REGISTERS / 8;

constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }

// Reads a vector from an array that has `left` floats from here on. Lanes past its end are zero.
inline Vector load(const float* from, Index left = kLanes) {
  if (left >= kLanes) return *reinterpret_cast<const Unaligned*>(from);
  Vector part{};
  for (Index lane = 0; lane < kLanes; ++lane) part[lane] = lane < left ? from[lane] : 0;
  return part;
}

// Writes as much of a vector as fits in an array that has `left` floats from here on.
inline void store(Vector vector, float* to, Index left = kLanes) {
  if (left >= kLanes) {
    *reinterpret_cast<Unaligned*>(to) = vector;
    return;
  }
  for (Index lane = 0; lane < kLanes; ++lane) {
    if (lane < left) to[lane] = vector[lane];
  }
}

inline void add(Vector vector, float* to, Index left = kLanes) { store(load(to, left) + vector, to, left); }

// The left factor of a product. Its element (i, j) is data[rows[i] + columns[j]], so the overlapping patches
// of an image are a matrix without being copied, and so is their transpose.
struct Gathered {
  const float* data;
  const Offsets& rows;
  const Offsets& columns;

  Gathered transposed() const { return {data, columns, rows}; }
};

// The right factor of a product. Its rows are whole vectors, and it is used in panels of `kPanelWidth` of them.
struct Panels {
  const float* data;
  Index vectors, row_stride, panel_stride;

  Index offset(std::size_t row, std::size_t column) const {
    constexpr std::size_t kColumns = kPanelWidth * kLanes;
    return row * row_stride + column / kColumns * panel_stride + column % kColumns;
  }
};

// Holds a right factor with each panel contiguous, so that it stays in the first-level cache while it is used.
class Packed {
 public:
  Packed(Index rows, Index vectors)
      : rows_(rows),
        vectors_(vectors),
        width_(std::min(vectors, kPanelWidth)),
        data_(divide_up(vectors, kPanelWidth) * rows * width_) {}

  Vector& at(std::size_t row, std::size_t vector) {
    return data_[(vector / kPanelWidth * rows_ + row) * width_ + vector % kPanelWidth];
  }

  Panels panels() const {
    return {reinterpret_cast<const float*>(data_.data()), vectors_, width_ * kLanes, rows_ * width_ * kLanes};
  }

 private:
  Index rows_, vectors_, width_;
  std::vector<Vector> data_;
};

// Multiplies `left` by the panel that starts at vector `first`, a tile at a time. The loops over a tile are
// unrolled, since only then does the compiler keep it in registers.
template <Index kWidth, class Emit>
[[gnu::noinline]] void multiply_panel(const Gathered& left, const Panels& right, Index first, Emit emit) {
  if constexpr (kWidth > 1) {
    if (right.vectors - first < kWidth) return multiply_panel<kWidth - 1>(left, right, first, emit);
  }
  // It takes eight independent sums to hide the latency of a multiply-add.
  constexpr Index kHeight = kWidth == kPanelWidth ? 6 : 8;
  const Index height = left.rows.size(), stride = right.row_stride;

  for (Index top = 0; top < height; top += kHeight) {
    const float* rows[kHeight];
#pragma GCC unroll 8
    for (Index i = 0; i < kHeight; ++i) rows[i] = left.data + left.rows[std::min(top + i, height - 1)];

    Vector tile[kHeight][kWidth] = {};
    const float* factors = right.data + right.offset(0, first * kLanes);
    for (const Index column : left.columns) {
#pragma GCC unroll 8
      for (Index i = 0; i < kHeight; ++i) {
#pragma GCC unroll 4
        for (Index j = 0; j < kWidth; ++j) tile[i][j] += rows[i][column] * load(factors + j * kLanes);
      }
      factors += stride;
    }

#pragma GCC unroll 8
    for (Index i = 0; i < kHeight; ++i) {
      if (top + i == height) break;  // The last tile has repeated the last row to fill itself.
#pragma GCC unroll 4
      for (Index j = 0; j < kWidth; ++j) emit(top + i, first + j, tile[i][j]);
    }
  }
}

// Calls emit(row, vector, sum) once for each vector of each row of the product.
template <class Emit>
void multiply(const Gathered& left, const Panels& right, Emit emit) {
  for (Index first = 0; first < right.vectors; first += kPanelWidth) {
    multiply_panel<kPanelWidth>(left, right, first, emit);
  }
}

}  // namespace sparring
