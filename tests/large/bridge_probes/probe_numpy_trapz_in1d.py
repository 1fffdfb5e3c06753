import numpy
from probing import array


def old_trapz():
    return numpy.trapz(array(5), x=array(5, seed=1)), numpy.trapz(array(3, 4), dx=0.5, axis=0)


def old_in1d():
    return (
        numpy.in1d([[1, 2], [3, 4]], [2, 3]),
        numpy.in1d(1, [2], invert=True),
        numpy.in1d([1, 2], [2], True),
    )
