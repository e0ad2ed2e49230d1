// The geometry of a convolution: where each patch lies in a zero-padded copy of the images.
#pragma once

#include "product.h"

namespace sparring {

// Images are [count, height, width, inputs], and weights are [side, side, inputs, outputs].
struct Shape {
  Index count, height, width, inputs, outputs, side, stride, padding;

  Index positions(Index length) const { return (length + 2 * padding - side) / stride + 1; }
  Index image_size() const { return height * width * inputs; }
  Index patches_per_image() const { return positions(height) * positions(width); }
  Index patch_row_size() const { return side * inputs; }
  Index patch_size() const { return side * patch_row_size(); }
};

// Holds a few padded images at a time, which is what keeps a convolution in the cache.
class Patches {
 public:
  explicit Patches(const Shape& shape)
      : shape_(shape),
        row_stride_((shape.width + 2 * shape.padding) * shape.inputs),
        // An odd number of cache lines, so that the same pixel of each image falls in another set of the cache.
        image_stride_((divide_up((shape.height + 2 * shape.padding) * row_stride_, kCacheLine) | 1) * kCacheLine),
        capacity_(std::min(shape.count, divide_up(kPatchesAtOnce, shape.patches_per_image()))),
        data_(capacity_ * image_stride_ + kLanes) {  // A vector may start at the last float.
    corners_.reserve(capacity_ * shape.patches_per_image());
    for (Index image = 0; image < capacity_; ++image) {
      for (Index y = 0; y < shape.positions(shape.height); ++y) {
        for (Index x = 0; x < shape.positions(shape.width); ++x) {
          corners_.push_back(image * image_stride_ + (y * row_stride_ + x * shape.inputs) * shape.stride);
        }
      }
    }
    elements_.reserve(shape.patch_size());
    for (Index y = 0; y < shape.side; ++y) {
      for (Index i = 0; i < shape.patch_row_size(); ++i) elements_.push_back(y * row_stride_ + i);
    }
  }

  Index capacity() const { return capacity_; }
  Index count() const { return corners_.size(); }

  // The matrix has a row for each patch, and a column for each row of the weights.
  Gathered matrix() const { return {data_.data(), corners_, elements_}; }
  float* corner(Index patch) { return data_.data() + corners_[patch]; }
  Index row_stride() const { return row_stride_; }

  // Copies in as many images as fit, from number `first` on.
  void read(const float* images, Index first) {
    for_each_row(first, [&](float* own, Index theirs, Index size) { copy(images + theirs, own, size); });
  }

  // Copies the images out, without their padding.
  void write(float* images, Index first) {
    for_each_row(first, [&](float* own, Index theirs, Index size) { copy(own, images + theirs, size); });
  }

  void clear() { std::fill(data_.begin(), data_.end(), 0.0f); }

 private:
  static constexpr Index kCacheLine = 16;  // In floats.
  static constexpr Index kPatchesAtOnce = 192;

  template <class Visit>
  void for_each_row(Index first, Visit visit) {
    const Index held = std::min(capacity_, shape_.count - first), size = shape_.width * shape_.inputs;
    corners_.resize(held * shape_.patches_per_image());  // Only the last few images leave room to spare.
    float* inside = data_.data() + shape_.padding * (row_stride_ + shape_.inputs);
    for (Index image = 0; image < held; ++image) {
      for (Index y = 0; y < shape_.height; ++y) {
        visit(inside + image * image_stride_ + y * row_stride_, ((first + image) * shape_.height + y) * size, size);
      }
    }
  }

  Shape shape_;
  Index row_stride_, image_stride_, capacity_;
  std::vector<float> data_;
  Offsets corners_, elements_;
};

}  // namespace sparring
