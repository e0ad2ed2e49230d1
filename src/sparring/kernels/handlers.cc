// What the compiled library offers: the kernels as XLA's foreign functions, which `tuned.py` calls.

#include "backward.h"
#include "forward.h"
#include "xla/ffi/api/ffi.h"

namespace {

namespace ffi = xla::ffi;
using Array = ffi::Buffer<ffi::F32>;
using Result = ffi::ResultBuffer<ffi::F32>;

sparring::Shape shape_of(Array images, Array weights, int64_t stride, int64_t padding) {
  const auto image = images.dimensions(), weight = weights.dimensions();
  return {image[0], image[1], image[2], image[3], weight[3], weight[0], stride, padding};
}

// XLA has no optional arrays, so an empty one stands for none.
float* unless_empty(Array array) { return array.element_count() ? array.typed_data() : nullptr; }

ffi::Error forward(Array images, Array weights, Array bias, Result result, int64_t stride, int64_t padding,
                   bool relu) {
  sparring::convolve(shape_of(images, weights, stride, padding), images.typed_data(), weights.typed_data(),
                     bias.typed_data(), relu, result->typed_data());
  return ffi::Error::Success();
}

ffi::Error backward(Array images, Array weights, Array result, Array result_gradient, Result images_gradient,
                    Result weights_gradient, Result bias_gradient, int64_t stride, int64_t padding) {
  sparring::convolve_backward(
      shape_of(images, weights, stride, padding), images.typed_data(), weights.typed_data(),
      unless_empty(result), result_gradient.typed_data(),
      {unless_empty(*images_gradient), unless_empty(*weights_gradient), unless_empty(*bias_gradient)});
  return ffi::Error::Success();
}

}  // namespace

#pragma GCC visibility push(default)

XLA_FFI_DEFINE_HANDLER_SYMBOL(sparring_forward, forward,
                              ffi::Ffi::Bind()
                                  .Arg<Array>()
                                  .Arg<Array>()
                                  .Arg<Array>()
                                  .Ret<Array>()
                                  .Attr<int64_t>("stride")
                                  .Attr<int64_t>("padding")
                                  .Attr<bool>("relu"));

XLA_FFI_DEFINE_HANDLER_SYMBOL(sparring_backward, backward,
                              ffi::Ffi::Bind()
                                  .Arg<Array>()
                                  .Arg<Array>()
                                  .Arg<Array>()
                                  .Arg<Array>()
                                  .Ret<Array>()
                                  .Ret<Array>()
                                  .Ret<Array>()
                                  .Attr<int64_t>("stride")
                                  .Attr<int64_t>("padding"));

// The widest vectors that this processor and its operating system allow. Only the baseline library is asked,
// since merely loading another could run an instruction that the processor lacks.
extern "C" int sparring_widest_vector_bits() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return __builtin_cpu_supports("avx512f") ? 512 : 256;
  }
#endif
  return 128;
}

#pragma GCC visibility pop
