"""A small made-up data set in the format of MNIST."""

import random
import struct

IMAGES = "train-images-idx3-ubyte"
LABELS = "train-labels-idx1-ubyte"


def idx(shape, data):
    return struct.pack(f">4B{len(shape)}I", 0, 0, 8, len(shape), *shape) + bytes(data)


def stripes(count, seed):
    """Noise with one bright band, whose height is the class. The labels come sorted."""
    dice = random.Random(seed)
    labels = [10 * k // count for k in range(count)]
    pixels = [
        255 if row // 2 == label + 2 else dice.randrange(80)
        for label in labels
        for row in range(28)
        for _ in range(28)
    ]
    return idx([count, 28, 28], pixels), idx([count], labels)


CLEAN = dict(
    zip(
        [IMAGES, LABELS, "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"],
        [*stripes(330, 1), *stripes(70, 2)],
        strict=True,
    )
)
