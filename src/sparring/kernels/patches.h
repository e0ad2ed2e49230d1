// The geometry of a convolution: where each patch lies in the images.
//
// Padding is never stored or multiplied. The result is cut into regions, such as a board's corners, edges and
// middle, in each of which all the patches have the same part of the kernel inside the image.
#pragma once

#include "product.h"

namespace sparring {

// Along one axis, `count` positions from `first` on have the kernel's places [from, to) inside the image.
struct Span {
  Index first, count, from, to;

  Index inside() const { return to - from; }
};

struct Region {
  Span rows, columns;
};

// Images are [count, height, width, inputs], and weights are [side, side, inputs, outputs].
struct Shape {
  Index count, height, width, inputs, outputs, side, stride, padding;

  Index positions(Index length) const { return (length + 2 * padding - side) / stride + 1; }
  Index image_size() const { return height * width * inputs; }
  Index patches_per_image() const { return positions(height) * positions(width); }
  Index patch_size() const { return side * side * inputs; }
  Index output_vectors() const { return divide_up(outputs, kLanes); }
  bool is_dense_layer() const { return height == 1 && width == 1 && side == 1 && padding == 0; }

  // A convolution goes through so many images at a time, so that what it works on stays in the cache.
  Index images_at_once() const {
    constexpr Index kPatches = 384, kMostImages = 192;
    return std::min({count, kMostImages, divide_up(kPatches, patches_per_image())});
  }

  std::vector<Span> spans(Index length) const {
    std::vector<Span> found;
    for (Index position = 0; position < positions(length); ++position) {
      const Index start = position * stride - padding;
      const Index from = std::clamp<Index>(-start, 0, side), to = std::clamp(length - start, from, side);
      if (found.empty() || found.back().from != from || found.back().to != to) {
        found.push_back({position, 0, from, to});
      }
      ++found.back().count;
    }
    // The middle goes first, since it reads the images in order, and the edges then find them in the cache.
    std::stable_sort(found.begin(), found.end(), [](Span a, Span b) { return a.count > b.count; });
    return found;
  }

  std::vector<Region> regions() const {
    std::vector<Region> found;
    for (const Span& rows : spans(height)) {
      for (const Span& columns : spans(width)) found.push_back({rows, columns});
    }
    return found;
  }
};

// The patches of one region, in the few images that are selected.
class Patches {
 public:
  Patches(const Shape& shape, const Region& region)
      : shape_(shape),
        per_image_(region.rows.count * region.columns.count),
        row_size_(region.columns.inside() * shape.inputs) {
    const auto& [rows, columns] = region;
    for (Offsets* each : {&elements_, &weights_}) each->reserve(rows.inside() * row_size_);
    for (Offsets* each : {&corners_, &results_}) each->reserve(shape.images_at_once() * per_image_);
    for (Index y = rows.from; y < rows.to; ++y) {
      for (Index i = 0; i < row_size_; ++i) {
        elements_.push_back((y - rows.from) * shape.width * shape.inputs + i);
        weights_.push_back(((y * shape.side + columns.from) * shape.inputs + i) * shape.outputs);
      }
    }
    const Index result_height = shape.positions(shape.height), result_width = shape.positions(shape.width);
    for (Index image = 0, images = shape.images_at_once(); image < images; ++image) {
      for (Index y = rows.first; y < rows.first + rows.count; ++y) {
        for (Index x = columns.first; x < columns.first + columns.count; ++x) {
          const Index top = y * shape.stride - shape.padding + rows.from;
          const Index left = x * shape.stride - shape.padding + columns.from;
          const Index corner = ((image * shape.height + top) * shape.width + left) * shape.inputs;
          corners_.push_back(elements_.empty() ? 0 : corner);  // An empty patch may lie outside the image.
          results_.push_back(((image * result_height + y) * result_width + x) * shape.outputs);
        }
      }
    }
  }

  // Selects as many images as are taken at once, from number `first` on. Only the last selection is smaller.
  void select(Index first) {
    first_ = first;
    corners_.resize(std::min(shape_.images_at_once(), shape_.count - first) * per_image_);
    results_.resize(corners_.size());
  }

  // Where the selection starts among all the images, and among all the results.
  Index images_start() const { return first_ * shape_.image_size(); }
  Index results_start() const { return first_ * shape_.patches_per_image() * shape_.outputs; }

  // Where each patch and its result are, from the start of the selection.
  const Offsets& corners() const { return corners_; }
  const Offsets& results() const { return results_; }

  // Where each number of a patch is from its corner, and where the row of weights is that it meets.
  const Offsets& elements() const { return elements_; }
  const Offsets& weights() const { return weights_; }
  Index row_size() const { return row_size_; }  // So many numbers of a patch are contiguous.

  // The matrix has a row for each patch, and a column for each of its numbers.
  Gathered matrix(const float* images) const { return {images + images_start(), corners_, elements_}; }

 private:
  Shape shape_;
  Index per_image_, row_size_, first_ = 0;
  Offsets corners_, results_, elements_, weights_;
};

}  // namespace sparring
