// Runs one convolution and its gradients outside XLA, so that each array has an allocation of its own, whose
// ends the address sanitiser can watch. The arguments are the shape, and arrays come and go as raw floats.

#include <cstdio>
#include <cstdlib>

#include "backward.h"
#include "forward.h"

using Floats = std::vector<float>;

Floats read(sparring::Index size) {
  Floats floats(size);
  if (std::fread(floats.data(), sizeof(float), size, stdin) != floats.size()) std::exit(2);
  return floats;
}

// A result starts as NaN, which shows if a kernel fails to write any of it.
Floats unwritten(const Floats& like) { return Floats(like.size(), std::numeric_limits<float>::quiet_NaN()); }

int main(int, char** arguments) {
  const auto number = [&](int index) { return std::atol(arguments[index]); };
  const sparring::Shape shape{number(1), number(2), number(3), number(4),
                              number(5), number(6), number(7), number(8)};
  const bool relu = number(9);
  const Floats images = read(shape.count * shape.height * shape.width * shape.inputs),
               weights = read(shape.patch_size() * shape.outputs), bias = read(shape.outputs),
               gradient = read(shape.count * shape.patches_per_image() * shape.outputs);
  Floats result = unwritten(gradient), of_images = unwritten(images), of_weights = unwritten(weights),
         of_bias = unwritten(bias);

  sparring::convolve(shape, images.data(), weights.data(), bias.data(), relu, result.data());
  sparring::convolve_backward(shape, images.data(), weights.data(), relu ? result.data() : nullptr,
                              gradient.data(), {of_images.data(), of_weights.data(), of_bias.data()});
  // A first layer needs no gradient of its images, and may take another path to that of its weights.
  Floats of_weights_alone = unwritten(weights);
  sparring::convolve_backward(shape, images.data(), weights.data(), relu ? result.data() : nullptr,
                              gradient.data(), {nullptr, of_weights_alone.data(), of_bias.data()});
  if (of_weights_alone != of_weights) return 3;
  for (const Floats& each : {result, of_images, of_weights, of_bias}) {
    std::fwrite(each.data(), sizeof(float), each.size(), stdout);
  }
}
