import numpy
from probing import refusal


def old_asscalar():
    values = [numpy.asscalar(each) for each in (numpy.array([[2.5]]), numpy.int8(3))]
    return values, [type(each) for each in values], refusal(numpy.asscalar, numpy.ones(2))


def old_alen():
    return [numpy.alen(each) for each in (numpy.ones((3, 2)), [1, 2], 5, numpy.array(1.0))]
