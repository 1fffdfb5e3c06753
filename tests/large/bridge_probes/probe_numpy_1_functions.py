import numpy
from probing import array, refusal

A = array(3, 4)


def old_reductions():
    return [
        [numpy.product(A), numpy.product((2, 3)), numpy.product(A, axis=1, keepdims=True)],
        [numpy.cumproduct(A, 0), numpy.alltrue(A > -1, axis=0), numpy.sometrue(A > 2, 1)],
        [numpy.round_(A, decimals=2), numpy.round_(2.5), numpy.msort(A)],
    ]


def old_conversions():
    return [
        [numpy.asfarray([1, 2]), numpy.asfarray(A, "float32"), numpy.asfarray([1], dtype=int)],
        [numpy.asfarray(A.astype("float32")), numpy.asfarray(A) is A],
        [numpy.cast[key](A) for key in ("f", "int32", numpy.float16, int)],
        refusal(lambda: numpy.cast["nothing"]),
    ]


def old_types():
    kinds = {kind: [numpy.dtype(each).str for each in types] for kind, types in numpy.sctypes.items()}
    return [
        kinds,
        [numpy.obj2sctype(each) for each in (A, int, "f", numpy.floating, "nothing", 1.5)],
        [numpy.issubsctype(A, numpy.floating), numpy.issubsctype("i4", float)],
        [numpy.issubclass_(bool, int), numpy.issubclass_(1, int)],
    ]


def old_constants():
    return [repr(each) for each in (numpy.NINF, numpy.NZERO, numpy.PZERO)]
