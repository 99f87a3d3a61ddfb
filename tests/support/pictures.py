"""A made-up picture, and a PNG of it."""

import struct
import zlib


def rings(height, width):
    def pixel(y, x):
        distance = (2 * y - height) ** 2 + (2 * x - width) ** 2
        return [distance // 40 % 256, (x + 2 * y) % 256, 255 * (distance // 9000 % 2)]

    return [[pixel(y, x) for x in range(width)] for y in range(height)]


def png(rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    lines = b"".join(bytes([0, *(value for pixel in row for value in pixel)]) for row in rows)
    header = b"IHDR" + struct.pack(">2I5B", len(rows[0]), len(rows), 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(header)
        + chunk(b"IDAT" + zlib.compress(lines))
        + chunk(b"IEND")
    )
