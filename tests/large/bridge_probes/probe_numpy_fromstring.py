import numpy
from probing import refusal


def old_binary_data():
    data = bytes(range(16))
    result = numpy.fromstring(data, numpy.uint8)
    return [
        [result, result.flags.writeable, numpy.fromstring(data, dtype="<i2", count=3, sep="")],
        [numpy.fromstring(numpy.ones(2).tobytes()), numpy.fromstring("aé", "uint8")],
        [refusal(numpy.fromstring, data[1:], "i4"), refusal(numpy.fromstring, data, "i4", 5)],
    ]


def unchanged_text():
    return numpy.fromstring("1 2.5", sep=" "), numpy.fromstring("1,2,3", int, 2, sep=",")
