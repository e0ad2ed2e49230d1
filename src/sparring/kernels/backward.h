// The gradients of relu(P W + b). With G as the result's gradient, zeroed wherever the ReLU was off:
//
//   dW = Pᵀ G      db = the sum of the rows of G      dP = G Wᵀ
//
// A pixel's gradient is the sum of its shares of dP, from all the patches that cover it.
#pragma once

#include <optional>
#include <utility>

#include "patches.h"
#include "product.h"
#include "sparse.h"

namespace sparring {

// Packs the selected rows of G, and adds them to db. `result` is null if there was no ReLU.
inline void pack_gradient(const Patches& patches, const float* result, const float* result_gradient,
                          Index outputs, Packed& packed, std::vector<Vector>& bias_gradient) {
  constexpr Index kRows = 8;  // These are summed in a register, and are few enough to be read side by side.
  const Index start = patches.results_start(), count = patches.results().size(), vectors = bias_gradient.size();
  for (Index top = 0; top < count; top += kRows) {
    for (Index v = 0; v < vectors; ++v) {
      Vector sum{};
      for (Index row = top; row < std::min(top + kRows, count); ++row) {
        const Index at = start + patches.results()[row] + v * kLanes, left = outputs - v * kLanes;
        Vector passed = load(result_gradient + at, left);
        if (result) passed = load(result + at, left) > 0 ? passed : Vector{};
        packed.at(row, v) = passed;
        sum += passed;
      }
      bias_gradient[v] += sum;
    }
  }
}

// Turns a region's G into its share of the gradient of the images.
class ImageGradient {
 public:
  // Only a row of a patch is contiguous in the image, so in Wᵀ each is filled up to whole vectors with zeros.
  ImageGradient(const Shape& shape, const Region& region, const Patches& patches, const float* weights,
                const Panels& gradient)
      : shape_(shape),
        transposed_(shape.outputs, region.rows.inside() * divide_up(patches.row_size(), kLanes)) {
    const Index size = patches.row_size(), elements = patches.elements().size();
    for (Index row = 0; row < elements; row += size) {
      for (Index start = row; start < row + size; start += kLanes) {
        const float* block = weights + patches.weights()[start];
        for (Index output = 0; output < shape.outputs; ++output) {
          Vector& vector = transposed_.at(output, places_.size());
          for (Index lane = 0; lane < std::min(kLanes, row + size - start); ++lane) {
            vector[lane] = block[lane * shape.outputs + output];
          }
        }
        places_.push_back(patches.elements()[start]);
      }
    }
    for (std::size_t patch = 0; patch < patches.corners().size(); ++patch) {
      rows_.push_back(gradient.offset(patch, 0));
    }
    for (Index output = 0; output < shape.outputs; ++output) columns_.push_back(gradient.offset(0, output));
  }

  // A dense layer's patches do not overlap, so its shares are stored. Any other's are added.
  void write(const Patches& patches, const Panels& gradient, float* images) {
    rows_.resize(patches.corners().size());
    const Gathered left{gradient.data, rows_, columns_};
    const Index *corners = patches.corners().data(), *places = places_.data();
    float* selected = images + patches.images_start();
    if (shape_.is_dense_layer()) {
      const Index inputs = shape_.inputs;
      return multiply(left, transposed_.panels(), [=](Index patch, Index v, Vector share) {
        store(share, selected + corners[patch] + places[v], inputs - places[v]);
      });
    }
    // The zeros that fill up a vector are added to whatever follows, short of the array's end.
    const Index size = shape_.count * shape_.image_size() - patches.images_start();
    multiply(left, transposed_.panels(), [=](Index patch, Index v, Vector share) {
      const Index at = corners[patch] + places[v];
      add(share, selected + at, size - at);
    });
  }

 private:
  Shape shape_;
  Packed transposed_;
  Offsets places_;          // Of each vector of a row of dP, from its patch's corner.
  Offsets rows_, columns_;  // They read the packed G as a left factor.
};

// A gradient that nobody needs is null, and is not computed.
struct Gradients {
  float *images, *weights, *bias;
};

inline void transpose(const float* matrix, Index rows, Index columns, float* transposed) {
  constexpr Index kBlock = 8;  // So many rows are read side by side, so that whole cache lines are used.
  for (Index top = 0; top < rows; top += kBlock) {
    for (Index column = 0; column < columns; ++column) {
      for (Index row = top; row < std::min(top + kBlock, rows); ++row) {
        transposed[column * rows + row] = matrix[row * columns + column];
      }
    }
  }
}

// The gradients of a dense layer with a ReLU, by products that skip zeros. A first layer, which needs no dP,
// skips those of P. Any other skips those of G, in dP and in dWᵀ = Gᵀ P.
inline void sparse_backward(const Shape& shape, const float* images, const float* weights, const float* result,
                            const float* result_gradient, Gradients out) {
  constexpr Index kRows = 64;  // So many rows of a right factor stay in the first-level cache.
  const Index inputs = shape.inputs, outputs = shape.outputs, size = out.images ? inputs * outputs : 0;
  Floats gradient(kRows * outputs), bias_gradient(outputs), transposed(size), transposed_gradient(size);
  if (out.images) transpose(weights, inputs, outputs, transposed.data());
  const auto adding_to = [](float* sums, Index width) {
    return [=](Index row, Index column, Vector sum) { add(sum, sums + row * width + column); };
  };

  Sparse left;
  for (Index top = 0; top < shape.count; top += kRows) {
    const Index rows = std::min(kRows, shape.count - top);
    for (Index at = 0; at < rows * outputs; at += outputs) {
      for (Index column = 0; column < outputs; column += kLanes) {
        const Index from = top * outputs + at + column;
        const Vector passed = load(result + from) > 0 ? load(result_gradient + from) : Vector{};
        store(passed, gradient.data() + at + column);
        add(passed, bias_gradient.data() + column);
      }
    }
    if (!out.images) {
      left.read_transposed(images + top * inputs, rows, inputs);
      left.multiply(gradient.data(), outputs, adding_to(out.weights, outputs));
      continue;
    }
    left.read(gradient.data(), rows, outputs);
    left.multiply(transposed.data(), inputs, [=](Index row, Index column, Vector sum) {
      store(sum, out.images + (top + row) * inputs + column);
    });
    if (!out.weights) continue;
    left.read_transposed(gradient.data(), rows, outputs);
    left.multiply(images + top * inputs, inputs, adding_to(transposed_gradient.data(), inputs));
  }
  if (out.images && out.weights) transpose(transposed_gradient.data(), outputs, inputs, out.weights);
  if (out.bias) std::copy_n(bias_gradient.data(), outputs, out.bias);
}

// `result` is what `convolve` gave with a ReLU, or null if there was none.
inline void convolve_backward(const Shape& shape, const float* images, const float* weights,
                              const float* result, const float* result_gradient, Gradients out) {
  const Index outputs = shape.outputs;
  if (out.weights) std::fill_n(out.weights, shape.patch_size() * outputs, 0);
  if (shape.is_dense_layer() && result && outputs % kLanes == 0) {
    const bool pays = out.images ? is_sparse(result, shape.count, outputs, shape.inputs)
                                 : is_sparse(images, shape.count, shape.inputs, outputs);
    if (pays) return sparse_backward(shape, images, weights, result, result_gradient, out);
  }

  std::vector<Vector> bias_gradient(shape.output_vectors());

  Packed gradient(shape.images_at_once() * shape.patches_per_image(), shape.output_vectors());
  std::vector<std::pair<Patches, std::optional<ImageGradient>>> parts;
  for (const Region& region : shape.regions()) {
    auto& [patches, image_gradient] = parts.emplace_back(Patches(shape, region), std::nullopt);
    if (out.images) image_gradient.emplace(shape, region, patches, weights, gradient.panels());
  }

  for (Index first = 0; first < shape.count; first += shape.images_at_once()) {
    if (out.images && !shape.is_dense_layer()) {
      const Index selected = std::min(shape.images_at_once(), shape.count - first);
      std::fill_n(out.images + first * shape.image_size(), selected * shape.image_size(), 0);
    }
    for (auto& [patches, image_gradient] : parts) {
      patches.select(first);
      pack_gradient(patches, result, result_gradient, outputs, gradient, bias_gradient);
      if (out.images) image_gradient->write(patches, gradient.panels(), out.images);
      if (!out.weights) continue;
      const Index* rows = patches.weights().data();
      multiply(patches.matrix(images).transposed(), gradient.panels(), [=](Index row, Index v, Vector sum) {
        add(sum, out.weights + rows[row] + v * kLanes, outputs - v * kLanes);
      });
    }
  }
  if (out.bias) std::copy_n(reinterpret_cast<const float*>(bias_gradient.data()), outputs, out.bias);
}

}  // namespace sparring
