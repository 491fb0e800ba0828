"""The README's chart."""

_LEFT, _WIDTH, _ROW, _TOP = 110, 480, 22, 40


def bars(ratios: dict[str, float]) -> str:
    scale, height = _WIDTH / max(ratios.values()), _TOP + _ROW * len(ratios) + 24
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">'
        "Times as fast as numba (the faster of njit and prange), same source and cores</text>",
    ]
    for number, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda pair: -pair[1])):
        y, length = _TOP + _ROW * number, round(ratio * scale)
        parts += [
            f'<text x="{_LEFT - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
            f'<rect x="{_LEFT}" y="{y}" width="{length}" height="16" fill="#3572a5"/>',
            f'<text x="{_LEFT + length + 6}" y="{y + 13}">{ratio:.1f}</text>',
        ]
    x = _LEFT + round(scale)
    parts += [
        f'<path d="M{x} {_TOP - 4}V{height - 22}" stroke="#222" stroke-dasharray="3"/>',
        f'<text x="{x}" y="{height - 8}" text-anchor="middle">numba</text>',
    ]
    return "\n".join([*parts, "</svg>\n"])
