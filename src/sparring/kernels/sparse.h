// A matrix product that skips the zeros of its left factor. Dense layers use it where that pays.
//
// Most of a board's planes are zero, and so are most of a trained ReLU's outputs and of their gradient. Each
// number that is left adds a multiple of one row of the right factor to a row of the result.
#pragma once

#include <cstdint>

#include "product.h"

namespace sparring {

// A row of the result is summed this many vectors at a time, which hides the latency of a multiply-add.
constexpr Index kStripWidth = 8, kStripSize = kStripWidth * kLanes;

// Zeros, aligned as vectors are, since a vector that lies across two cache lines takes two loads.
class Floats {
 public:
  explicit Floats(Index size) : vectors_(divide_up(size, kLanes)) {}
  float* data() { return reinterpret_cast<float*>(vectors_.data()); }

 private:
  std::vector<Vector> vectors_;
};

// Says whether a product with so many outputs can skip a matrix's zeros, and a sample of its rows has enough.
inline bool is_sparse(const float* matrix, Index rows, Index columns, Index outputs) {
  constexpr Index kSample = 16, kCachedFactor = 128 * 128;  // A larger one is read from a slower cache.
  const Index densest_percent = columns * outputs <= kCachedFactor ? 40 : 30;
  if (outputs % kStripSize != 0) return false;
  Index seen = 0, zeros = 0;
  for (Index row = 0; row < rows; row += divide_up(rows, kSample), seen += columns) {
    zeros += std::count(matrix + row * columns, matrix + (row + 1) * columns, 0.0f);
  }
  return 100 * (seen - zeros) <= densest_percent * seen;
}

// The left factor. It reads a row-major matrix in place, and keeps a bit for each element that is not zero.
class Sparse {
 public:
  void read(const float* matrix, Index rows, Index columns) {
    start(matrix, rows, columns, columns, 1);
    for (Index row = 0; row < rows; ++row) {
      for (Index first = 0; first < columns; first += kHalf) {
        const float* numbers = matrix + row * columns + first;
        const int count = std::min(kHalf, columns - first);
        Half half = 0;
        for (int i = 0; i < count; ++i) half |= Half{numbers[i] != 0} << i;
        mark(row, first, half);
      }
    }
  }

  void read_transposed(const float* matrix, Index rows, Index columns) {
    start(matrix, columns, rows, 1, columns);
    for (Index first = 0; first < rows; first += kHalf) {
      halves_.assign(columns, 0);
      for (int i = 0; i < std::min(kHalf, rows - first); ++i) {
        const float* numbers = matrix + (first + i) * columns;
        for (Index column = 0; column < columns; ++column) halves_[column] |= Half{numbers[column] != 0} << i;
      }
      for (Index column = 0; column < columns; ++column) mark(column, first, halves_[column]);
    }
  }

  // Calls emit(row, column, sum) once for each vector of the product with a row-major matrix of whole strips.
  template <class Emit>
  void multiply(const float* right, Index outputs, Emit emit) const {
    for (Index strip = 0; strip < outputs; strip += kStripSize) {
      for (Index row = 0; row < rows_; ++row) {
        Vector sums[kStripWidth] = {};
        for (Index word = 0; word < words_; ++word) {
          const float* numbers = data_ + row * row_stride_ + word * kWord * column_stride_;
          const float* factors = right + word * kWord * outputs + strip;
          for (Word bits = bits_[row * words_ + word]; bits; bits &= bits - 1) {
            const Index i = __builtin_ctzll(bits);
#pragma GCC unroll 8
            for (Index v = 0; v < kStripWidth; ++v) {
              sums[v] += numbers[i * column_stride_] * load(factors + i * outputs + v * kLanes);
            }
          }
        }
#pragma GCC unroll 8
        for (Index v = 0; v < kStripWidth; ++v) emit(row, strip + v * kLanes, sums[v]);
      }
    }
  }

 private:
  // Bits are found half a word at a time, since compilers vectorise that, and a half is as wide as a float.
  using Word = std::uint64_t;
  using Half = std::uint32_t;
  static constexpr Index kWord = 64, kHalf = 32;

  void start(const float* data, Index rows, Index columns, Index row_stride, Index column_stride) {
    data_ = data, rows_ = rows, row_stride_ = row_stride, column_stride_ = column_stride;
    words_ = divide_up(columns, kWord);
    bits_.assign(rows * words_, 0);
  }

  void mark(Index row, Index first, Half half) {
    bits_[row * words_ + first / kWord] |= Word{half} << first % kWord;
  }

  const float* data_ = nullptr;
  Index rows_ = 0, words_ = 0, row_stride_ = 0, column_stride_ = 0;
  std::vector<Word> bits_;
  std::vector<Half> halves_;
};

}  // namespace sparring
