// A convolution with its bias and an optional ReLU. With the patches as a matrix P, it is relu(P W + b).
// A dense layer is the case of images with one pixel.
#pragma once

#include <limits>
#include <optional>

#include "patches.h"
#include "product.h"
#include "sparse.h"

namespace sparring {

inline Packed pack(const float* matrix, Index rows, Index columns) {
  const Index vectors = divide_up(columns, kLanes);
  Packed packed(rows, vectors);
  for (Index row = 0; row < rows; ++row) {
    for (Index v = 0; v < vectors; ++v) {
      packed.at(row, v) = load(matrix + row * columns + v * kLanes, columns - v * kLanes);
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

  constexpr Index kPatchesThatRepayPacking = 128;
  std::optional<Packed> packed;
  if (outputs % kLanes != 0 || shape.count * shape.patches_per_image() >= kPatchesThatRepayPacking) {
    packed = pack(weights, shape.patch_size(), outputs);
  }
  const Panels factor =
      packed ? packed->panels() : Panels{weights, shape.output_vectors(), outputs, kPanelWidth * kLanes};
  const Packed shifts = pack(bias, 1, outputs);

  for (Patches patches(shape); patches.next();) {
    float* rows = result + patches.first() * outputs;
    multiply(patches.matrix(images), factor, [=, shift = shifts.panels().data](Index patch, Index v, Vector sum) {
      const Index column = v * kLanes;
      store(activated(sum + load(shift + column)), rows + patch * outputs + column, outputs - column);
    });
  }
}

}  // namespace sparring
