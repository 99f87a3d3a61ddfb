"""Draws ratios as an SVG bar chart."""

from html import escape

LEFT, WIDTH, ROW = 140, 420, 26


def bar_chart(ratios: dict[str, float]) -> str:
    """A bar for each name, and a line where the ratio is 1."""
    unit = WIDTH / max(1, *ratios.values())
    bottom = ROW * len(ratios) + 10
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}"',
        f' height="{bottom + 30}" font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        y = 10 + ROW * row
        lines += [
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{unit * ratio:.0f}" height="18" fill="#6b9ac4"/>',
            f'<text x="{LEFT + unit * ratio + 6:.0f}" y="{y + 14}">{ratio:.1f}x</text>',
        ]
    x = f"{LEFT + unit:.0f}"
    lines += [
        f'<path d="M{x} 4V{bottom}" stroke="#222" stroke-dasharray="4 3"/>',
        f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">the fastest peer</text>',
        "</svg>\n",
    ]
    return "\n".join(lines)
