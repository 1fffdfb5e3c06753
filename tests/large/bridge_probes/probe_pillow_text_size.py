from PIL import Image, ImageDraw, ImageFont

FILE = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
LINES = ["", " ", "person 0.97", "jump", "_", "Éy ", "ace"]
TEXTS = [*LINES, "two\nlines of text", "end\n"]
# The other layout needs a library that the system may lack.
FONTS = [ImageFont.truetype(FILE, size, layout_engine=ImageFont.Layout.BASIC) for size in (11, 40)]


def old_outline_fonts():
    return [
        [(font.getsize(text), font.getsize(text, stroke_width=2), font.getoffset(text)) for text in LINES]
        + [font.getsize_multiline(text, spacing=7, stroke_width=1) for text in TEXTS]
        for font in FONTS
    ]


def old_bitmap_font():
    font = getattr(ImageFont, "load_default_imagefont", ImageFont.load_default)()
    draw = ImageDraw.Draw(Image.new("RGB", (1, 1)))
    return [font.getsize(text) for text in LINES], [draw.textsize(text, font) for text in TEXTS]


def old_transposed_fonts():
    turns = (None, Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180)
    return [ImageFont.TransposedFont(FONTS[1], turn).getsize("jump") for turn in turns]


def old_drawing():
    draw = ImageDraw.Draw(Image.new("RGB", (1, 1)))
    draw.font = FONTS[0]
    return [
        (
            draw.textsize(text),
            draw.textsize(text, font, 9, stroke_width=2),
            draw.multiline_textsize(text, font),
        )
        for font in FONTS
        for text in TEXTS
    ]
