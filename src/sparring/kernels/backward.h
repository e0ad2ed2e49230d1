// The gradients of relu(P W + b). With G as the result's gradient, zeroed wherever the ReLU was off:
//
//   dW = Pᵀ G      db = the sum of the rows of G      dP = G Wᵀ
//
// A pixel's gradient is the sum of its shares of dP, from all the patches that cover it.
#pragma once

#include <optional>

#include "patches.h"
#include "product.h"

namespace sparring {

// Packs `count` rows of G, and adds them to db. `result` is null if there was no ReLU.
inline void pack_gradient(const float* result, const float* result_gradient, Index count, Index outputs,
                          Packed& packed, std::vector<Vector>& bias_gradient) {
  constexpr Index kRows = 8;  // These are summed in a register, and are few enough to be read side by side.
  const Index vectors = bias_gradient.size();
  for (Index top = 0; top < count; top += kRows) {
    for (Index v = 0; v < vectors; ++v) {
      Vector sum{};
      for (Index row = top; row < std::min(top + kRows, count); ++row) {
        const Index at = row * outputs + v * kLanes, left = outputs - v * kLanes;
        Vector passed = load(result_gradient + at, left);
        if (result) passed = load(result + at, left) > 0 ? passed : Vector{};
        packed.at(row, v) = passed;
        sum += passed;
      }
      bias_gradient[v] += sum;
    }
  }
}

// Turns G into the gradient of the images.
class ImageGradient {
 public:
  // Only a row of a patch is contiguous in the image, so in Wᵀ each is filled up to whole vectors with zeros.
  ImageGradient(const Shape& shape, const float* weights, const Patches& patches, const Panels& gradient)
      : shape_(shape), transposed_(shape.outputs, shape.side * divide_up(shape.patch_row_size(), kLanes)) {
    const Index size = shape.patch_row_size();
    for (Index y = 0; y < shape.side; ++y) {
      for (Index start = 0; start < size; start += kLanes) {
        const float* rows = weights + (y * size + start) * shape.outputs;
        for (Index output = 0; output < shape.outputs; ++output) {
          Vector& vector = transposed_.at(output, places_.size());
          for (Index lane = 0; lane < std::min(kLanes, size - start); ++lane) {
            vector[lane] = rows[lane * shape.outputs + output];
          }
        }
        places_.push_back(y * shape.padded_row_size() + start);
      }
    }
    for (Index patch = 0; patch < patches.count(); ++patch) rows_.push_back(gradient.offset(patch, 0));
    for (Index output = 0; output < shape.outputs; ++output) columns_.push_back(gradient.offset(0, output));
  }

  void write(const Patches& patches, const Panels& gradient, float* images) {
    rows_.resize(patches.count());
    const Gathered left{gradient.data, rows_, columns_};
    if (shape_.side == 1 && shape_.stride == 1 && shape_.padding == 0) {  // Each patch is just one pixel.
      const Index inputs = shape_.inputs;
      float* pixels = images + patches.first() * inputs;
      return multiply(left, transposed_.panels(), [=](Index pixel, Index v, Vector share) {
        store(share, pixels + pixel * inputs + v * kLanes, inputs - v * kLanes);
      });
    }
    padded_.assign(patches.padded_size() + kLanes, 0);  // A vector may start at the last number.
    float* sums = padded_.data();
    const Index *corners = patches.corners(), *places = places_.data();
    multiply(left, transposed_.panels(),
             [=](Index patch, Index v, Vector share) { add(share, sums + corners[patch] + places[v]); });
    patches.remove_padding(sums, images);
  }

 private:
  Shape shape_;
  Packed transposed_;
  Offsets places_;          // Of each vector of a row of dP, from its patch's corner.
  Offsets rows_, columns_;  // They read the packed G as a left factor.
  std::vector<float> padded_;
};

// A gradient that nobody needs is null, and is not computed.
struct Gradients {
  float *images, *weights, *bias;
};

// `result` is what `convolve` gave with a ReLU, or null if there was none.
inline void convolve_backward(const Shape& shape, const float* images, const float* weights,
                              const float* result, const float* result_gradient, Gradients out) {
  const Index outputs = shape.outputs;
  Patches patches(shape);
  Packed gradient(patches.count(), shape.output_vectors());
  std::vector<Vector> bias_gradient(shape.output_vectors());
  std::optional<ImageGradient> image_gradient;
  if (out.images) image_gradient.emplace(shape, weights, patches, gradient.panels());
  if (out.weights) std::fill_n(out.weights, shape.patch_size() * outputs, 0);

  while (patches.next()) {
    const Index start = patches.first() * outputs;
    pack_gradient(result ? result + start : nullptr, result_gradient + start, patches.count(), outputs, gradient,
                  bias_gradient);
    if (out.images) image_gradient->write(patches, gradient.panels(), out.images);
    if (!out.weights) continue;
    multiply(patches.matrix(images).transposed(), gradient.panels(), [=](Index row, Index v, Vector sum) {
      add(sum, out.weights + row * outputs + v * kLanes, outputs - v * kLanes);
    });
  }
  if (out.bias) copy(reinterpret_cast<const float*>(bias_gradient.data()), out.bias, outputs);
}

}  // namespace sparring
