"""This package computes dense layers and convolutions: by C++ kernels on a CPU, or else by plain JAX."""
