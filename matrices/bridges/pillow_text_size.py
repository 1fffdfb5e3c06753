"""The methods that measured text until Pillow 9.5. A height ran from the top of the line, not of the ink."""

from types import ModuleType
from typing import Any, List, Tuple

Size = Tuple[int, int]


def _lines(text: Any) -> List[Any]:
    return list(text.split("\n" if isinstance(text, str) else b"\n"))


def outline_getsize(
    self: Any,
    text: Any,
    direction: Any = None,
    features: Any = None,
    language: Any = None,
    stroke_width: int = 0,
) -> Size:
    left, _, right, bottom = self.getbbox(text, "L", direction, features, language)
    return right - left + 2 * stroke_width, bottom + 2 * stroke_width


def getsize_multiline(
    self: Any,
    text: Any,
    direction: Any = None,
    spacing: int = 4,
    features: Any = None,
    language: Any = None,
    stroke_width: int = 0,
) -> Size:
    widths = [self.getsize(line, direction, features, language, stroke_width)[0] for line in _lines(text)]
    step = self.getsize("A", stroke_width=stroke_width)[1] + spacing
    return max(widths), len(widths) * step - spacing


def getoffset(self: Any, text: Any) -> Size:
    left, top, _, _ = self.getbbox(text)
    return left, top


def bitmap_getsize(self: Any, text: Any, *ignored: Any, **also_ignored: Any) -> Size:
    _, _, width, height = self.getbbox(text)
    return width, height


def transposed_getsize(self: Any, text: Any, *ignored: Any, **also_ignored: Any) -> Size:
    from PIL.Image import Transpose

    width, height = self.font.getsize(text)
    return (
        (height, width)
        if self.orientation in (Transpose.ROTATE_90, Transpose.ROTATE_270)
        else (width, height)
    )


def multiline_textsize(
    self: Any,
    text: Any,
    font: Any = None,
    spacing: int = 4,
    direction: Any = None,
    features: Any = None,
    language: Any = None,
    stroke_width: int = 0,
) -> Size:
    font = self.getfont() if font is None else font
    widths = [font.getsize(line, direction, features, language, stroke_width)[0] for line in _lines(text)]
    step = font.getsize("A", None, None, None, stroke_width)[1] + spacing
    return max(widths), len(widths) * step - spacing


def textsize(
    self: Any,
    text: Any,
    font: Any = None,
    spacing: int = 4,
    direction: Any = None,
    features: Any = None,
    language: Any = None,
    stroke_width: int = 0,
) -> Size:
    if len(_lines(text)) > 1:
        return multiline_textsize(self, text, font, spacing, direction, features, language, stroke_width)
    font = self.getfont() if font is None else font
    width, height = font.getsize(text, direction, features, language, stroke_width)
    return width, height


def restore(module: ModuleType) -> None:
    if module.__name__ == "PIL.ImageDraw":
        module.ImageDraw.textsize = textsize
        module.ImageDraw.multiline_textsize = multiline_textsize
        return
    module.FreeTypeFont.getsize = outline_getsize
    module.FreeTypeFont.getsize_multiline = getsize_multiline
    module.FreeTypeFont.getoffset = getoffset
    module.ImageFont.getsize = bitmap_getsize
    module.TransposedFont.getsize = transposed_getsize
