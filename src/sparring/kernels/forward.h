// A convolution with its bias and an optional ReLU. With the patches as a matrix P, it is relu(P W + b).
// A dense layer is the case of images with one pixel.
#pragma once

#include <limits>
#include <optional>
#include <utility>

#include "patches.h"
#include "product.h"
#include "sparse.h"

namespace sparring {

// Packs the rows of a matrix that start at these offsets.
inline Packed pack(const float* matrix, const Offsets& rows, Index columns) {
  const Index vectors = divide_up(columns, kLanes);
  Packed packed(rows.size(), vectors);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (Index v = 0; v < vectors; ++v) {
      packed.at(row, v) = load(matrix + rows[row] + v * kLanes, columns - v * kLanes);
    }
  }
  return packed;
}

inline void convolve(const Shape& shape, const float* images, const float* weights, const float* bias,
                     bool relu, float* result) {
  const Index outputs = shape.outputs;
  const Vector least = Vector{} + (relu ? 0 : -std::numeric_limits<float>::infinity());
  const auto activated = [=](Vector sum) { return least > sum ? least : sum; };  // So a NaN stays one.

  if (shape.is_dense_layer() && is_sparse(images, shape.count, shape.inputs, outputs)) {
    Sparse inputs;
    inputs.read(images, shape.count, shape.inputs);
    return inputs.multiply(weights, outputs, [=](Index row, Index column, Vector sum) {
      store(activated(sum + load(bias + column)), result + row * outputs + column);
    });
  }

  constexpr Index kRowsThatRepayPacking = 128;
  const bool packs = !shape.is_dense_layer() || outputs % kLanes != 0 || shape.count >= kRowsThatRepayPacking;
  const Packed shifts = pack(bias, {0}, outputs);
  const float* shift = shifts.panels().data;

  std::vector<std::pair<Patches, std::optional<Packed>>> parts;
  for (const Region& region : shape.regions()) {
    auto& [patches, packed] = parts.emplace_back(Patches(shape, region), std::nullopt);
    if (packs) packed = pack(weights, patches.weights(), outputs);
  }
  const Panels unpacked{weights, shape.output_vectors(), outputs, kPanelWidth * kLanes};

  for (Index first = 0; first < shape.count; first += shape.images_at_once()) {
    for (auto& [patches, packed] : parts) {
      patches.select(first);
      float* selected = result + patches.results_start();
      const Index* rows = patches.results().data();
      const Panels factor = packed ? packed->panels() : unpacked;
      multiply(patches.matrix(images), factor, [=](Index patch, Index v, Vector sum) {
        const Index column = v * kLanes;
        store(activated(sum + load(shift + column)), selected + rows[patch] + column, outputs - column);
      });
    }
  }
}

}  // namespace sparring
