"""The colours of every picture.

The hues are Okabe and Ito's, which colour-blind readers can tell apart, with Tol's indigo for their
yellow, which is lost on white. No meaning rests on colour alone: whatever is coloured is named.
"""

INK = "#1c2733"
MUTED = "#5b6875"
RULE = "#d5dbe1"
WASH = "#eef1f4"
EDGE = "#c3ccd5"
PAPER = "#ffffff"
BLUE = "#0072b2"
VERMILION = "#d55e00"
HUES = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", MUTED)

FONTS = ("Helvetica Neue", "Helvetica", "Arial", "Liberation Sans")
"""All of much the same widths. The browser finds its own fonts for other scripts."""


def mixed(colour: str, other: str, share: float) -> str:
    """`colour`, with a share of `other` stirred in."""
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in channels).hex()


def tint(colour: str, strength: float) -> str:
    return mixed(PAPER, colour, strength)
