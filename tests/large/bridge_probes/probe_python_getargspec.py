import functools
import inspect

from probing import refusal


class Layer:
    def __init__(self, size, name="a", *rest, **options):
        pass


def modern(a: int, b=2, *, c: str = "c", d) -> list:
    pass


def old_getargspec():
    functions = [Layer, Layer(1).__init__, lambda: 0, functools.partial(lambda a, b=1: 0, 1), divmod]
    specs = [inspect.getargspec(each) for each in functions]
    refusals = [refusal(inspect.getargspec, each) for each in (modern, 3)]
    return [repr(each) for each in specs], type(specs[0]) is inspect.ArgSpec, refusals


def old_formatargspec():
    specs = [inspect.getfullargspec(each) for each in (Layer, modern, lambda: 0)]
    custom = inspect.formatargspec(*specs[0][:4], formatvalue=lambda value: "", formatarg=str.upper)
    return [inspect.formatargspec(*spec) for spec in specs], custom
