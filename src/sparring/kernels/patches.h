// The geometry of a convolution: where each patch lies in the zero-padded images.
#pragma once

#include "product.h"

namespace sparring {

// Images are [count, height, width, inputs], and weights are [side, side, inputs, outputs].
struct Shape {
  Index count, height, width, inputs, outputs, side, stride, padding;

  bool is_dense_layer() const { return height * width * side == 1 && padding == 0; }
  Index positions(Index length) const { return (length + 2 * padding - side) / stride + 1; }
  Index patches_per_image() const { return positions(height) * positions(width); }
  Index patch_row_size() const { return side * inputs; }
  Index patch_size() const { return side * patch_row_size(); }
  Index output_vectors() const { return divide_up(outputs, kLanes); }
  Index padded_row_size() const { return (width + 2 * padding) * inputs; }
  Index padded_size() const { return (height + 2 * padding) * padded_row_size(); }
};

// A convolution goes through its images a few at a time, so that what it works on stays in the cache.
// This holds the patches of the few that have been selected.
class Patches {
 public:
  explicit Patches(const Shape& shape)
      : shape_(shape), capacity_(std::min(shape.count, divide_up(kAtOnce, shape.patches_per_image()))) {
    const Index rows = shape.positions(shape.height), columns = shape.positions(shape.width);
    corners_.reserve(capacity_ * rows * columns);
    for (Index image = 0; image < capacity_; ++image) {
      for (Index y = 0; y < rows; ++y) {
        for (Index x = 0; x < columns; ++x) {
          const Index within = (y * shape.padded_row_size() + x * shape.inputs) * shape.stride;
          corners_.push_back(image * shape.padded_size() + within);
        }
      }
    }
    elements_.reserve(shape.patch_size());
    for (Index y = 0; y < shape.side; ++y) {
      for (Index i = 0; i < shape.patch_row_size(); ++i) elements_.push_back(y * shape.padded_row_size() + i);
    }
  }

  // Selects the next few images, and says whether there were any.
  bool next() {
    first_image_ += images_;
    images_ = std::min(capacity_, shape_.count - first_image_);
    corners_.resize(images_ * shape_.patches_per_image());  // It only ever shrinks.
    return images_ > 0;
  }

  Index first() const { return first_image_ * shape_.patches_per_image(); }
  Index count() const { return corners_.size(); }
  const Index* corners() const { return corners_.data(); }

  // Gives a matrix with a row for each patch, and a column for each row of the weights.
  Gathered matrix(const float* images) {
    if (shape_.padding == 0) return {images + first_image_ * shape_.padded_size(), corners_, elements_};
    padded_.resize(capacity_ * shape_.padded_size());
    for_each_row([&](Index inner, Index outer, Index size) { copy(images + outer, &padded_[inner], size); });
    return {padded_.data(), corners_, elements_};
  }

  // Copies the selected images from a padded array of their own to their place among all the images.
  void remove_padding(const float* padded, float* images) const {
    for_each_row([&](Index inner, Index outer, Index size) { copy(padded + inner, images + outer, size); });
  }

  Index padded_size() const { return images_ * shape_.padded_size(); }

 private:
  static constexpr Index kAtOnce = 192;

  // Visits where each row of pixels starts in the padded selection, and among all the images.
  template <class Visit>
  void for_each_row(Visit visit) const {
    const Index size = shape_.width * shape_.inputs, padded_size = shape_.padded_row_size();
    for (Index image = 0; image < images_; ++image) {
      const Index inner = image * shape_.padded_size() + shape_.padding * (padded_size + shape_.inputs);
      const Index outer = (first_image_ + image) * shape_.height * size;
      for (Index y = 0; y < shape_.height; ++y) visit(inner + y * padded_size, outer + y * size, size);
    }
  }

  Shape shape_;
  Index capacity_, first_image_ = 0, images_ = 0;
  Offsets corners_;   // Of each patch, from the start of the selection.
  Offsets elements_;  // Of each number in a patch, from its corner.
  std::vector<float> padded_;
};

}  // namespace sparring
