import base64

from probing import refusal


def old_both_ways():
    text = base64.encodestring(bytes(range(100)))
    return text, base64.decodestring(text), refusal(base64.encodestring, "text")
