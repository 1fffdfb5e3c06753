"""encodestring and decodestring, which despite their names took bytes."""

from types import ModuleType


def restore(module: ModuleType) -> None:
    vars(module).setdefault("encodestring", module.encodebytes)
    vars(module).setdefault("decodestring", module.decodebytes)
