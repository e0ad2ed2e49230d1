// A convolution with its bias and an optional ReLU, and its gradients. With the patches as a matrix P:
//
//   result = relu(P W + b)    dW = Pᵀ G    db = the sum of G's rows    dP = G Wᵀ
//
// where G is the result's gradient, zeroed wherever the ReLU was off. A dense layer is the case of one pixel.
#pragma once

#include <optional>

#include "patches.h"
#include "product.h"

namespace sparring {

inline void convolve(const Shape& shape, const float* images, const float* weights, const float* bias,
                     bool relu, float* result) {
  const Index outputs = shape.outputs, vectors = divide_up(outputs, kLanes);
  Panels factor(shape.patch_size(), vectors);
  std::vector<Vector> shift(vectors);
  for (Index v = 0; v < vectors; ++v) shift[v] = load(bias + v * kLanes, outputs - v * kLanes);
  for (Index row = 0; row < shape.patch_size(); ++row) {
    for (Index v = 0; v < vectors; ++v) {
      factor.at(row, v) = load(weights + row * outputs + v * kLanes, outputs - v * kLanes);
    }
  }
  const Vector floor = Vector{} + (relu ? 0.0f : -__builtin_inff());

  Patches patches(shape);
  for (Index first = 0; first < shape.count; first += patches.capacity()) {
    patches.read(images, first);
    float* rows = result + first * shape.patches_per_image() * outputs;
    multiply(patches.matrix(), factor, [=, shift = shift.data()](Index patch, Index v, Vector sum) {
      sum += shift[v];
      sum = floor > sum ? floor : sum;  // In this order a NaN stays one.
      store(sum, rows + patch * outputs + v * kLanes, outputs - v * kLanes);
    });
  }
}

// Computes dP = G Wᵀ, and adds each patch's share to the pixels that it covers.
class ImageGradient {
 public:
  // Only a row of a patch is contiguous in the image, so each is filled up to whole vectors with zeros.
  ImageGradient(const Shape& shape, const float* weights, const Panels& gradient)
      : sums_(shape), transposed_(shape.outputs, shape.side * divide_up(shape.patch_row_size(), kLanes)) {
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
        places_.push_back(y * sums_.row_stride() + start);
      }
    }
    for (Index patch = 0; patch < sums_.count(); ++patch) rows_.push_back(gradient.offset(patch, 0));
    for (Index output = 0; output < shape.outputs; ++output) columns_.push_back(gradient.offset(0, output));
  }

  void write(const Panels& gradient, Index patches, float* images, Index first) {
    rows_.resize(patches);
    sums_.clear();
    multiply({gradient.floats(), rows_, columns_}, transposed_,
             [this](Index patch, Index v, Vector sum) { add(sum, sums_.corner(patch) + places_[v]); });
    sums_.write(images, first);
  }

 private:
  Patches sums_;
  Panels transposed_;
  Offsets places_;  // Of each vector of a row of dP, from its patch's corner.
  Offsets rows_, columns_;
};

// A gradient that nobody needs is null, and is not computed. The weights' and the bias's go together.
struct Gradients {
  float *images, *weights, *bias;
};

// `result` is what `convolve` gave with a ReLU, or null if there was none.
inline void convolve_backward(const Shape& shape, const float* images, const float* weights,
                              const float* result, const float* result_gradient, Gradients out) {
  const Index outputs = shape.outputs, vectors = divide_up(outputs, kLanes);
  Patches patches(shape);
  Panels gradient(patches.count(), vectors);
  std::vector<Vector> bias_gradient(vectors);
  std::optional<ImageGradient> image_gradient;
  if (out.images) image_gradient.emplace(shape, weights, gradient);
  if (out.weights) std::fill_n(out.weights, shape.patch_size() * outputs, 0.0f);

  for (Index first = 0; first < shape.count; first += patches.capacity()) {
    const Index count = std::min(patches.capacity(), shape.count - first) * shape.patches_per_image();
    for (Index patch = 0; patch < count; ++patch) {
      for (Index v = 0; v < vectors; ++v) {
        const Index at = (first * shape.patches_per_image() + patch) * outputs + v * kLanes;
        Vector passed = load(result_gradient + at, outputs - v * kLanes);
        if (result) passed = load(result + at, outputs - v * kLanes) > 0 ? passed : Vector{};
        gradient.at(patch, v) = passed;
        bias_gradient[v] += passed;
      }
    }
    if (out.weights) {
      patches.read(images, first);
      multiply(patches.matrix().transposed(), gradient, [=](Index row, Index v, Vector sum) {
        add(sum, out.weights + row * outputs + v * kLanes, outputs - v * kLanes);
      });
    }
    if (out.images) image_gradient->write(gradient, count, out.images, first);
  }
  for (Index v = 0; out.bias && v < vectors; ++v) {
    store(bias_gradient[v], out.bias + v * kLanes, outputs - v * kLanes);
  }
}

}  // namespace sparring
