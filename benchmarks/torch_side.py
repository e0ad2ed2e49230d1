"""PyTorch's side of convolutions.py. For each line that it reads, it times one gradient and answers."""

import functools
import json
import sys
import time

import numpy as np
import torch


@functools.cache
def operands(path: str, residual: bool, channels_last: bool) -> list[torch.Tensor]:
    images, *others = (torch.from_numpy(each) for each in np.load(path).values())
    layout = torch.channels_last if channels_last else torch.contiguous_format
    weights = [
        each.permute(3, 2, 0, 1).contiguous(memory_format=layout) if each.ndim == 4 else each
        for each in others
    ]
    images = images.permute(0, 3, 1, 2).contiguous(memory_format=layout)
    return [images.requires_grad_(residual), *(each.requires_grad_() for each in weights)]


def timed_gradient(path: str, layers: list[list[int]], residual: bool, channels_last: bool) -> list[float]:
    images, *weights = operands(path, residual, channels_last)
    start, x = time.process_time(), images
    for index, (_, _, stride, padding) in enumerate(layers):
        x = torch.nn.functional.conv2d(x, *weights[2 * index : 2 * index + 2], stride, padding)
        if residual and index == len(layers) - 1:
            x += images
        x = x.relu_()
    found = torch.autograd.grad(x.square().sum(), [images, *weights] if residual else weights)
    return [time.process_time() - start, float(torch.nn.utils.get_total_norm(found))]


if __name__ == "__main__":
    torch.set_num_threads(1)
    if not torch.backends.mkldnn.is_available():
        raise SystemExit("This PyTorch has no oneDNN.")
    for line in sys.stdin:
        print(json.dumps(timed_gradient(*json.loads(line))), flush=True)
