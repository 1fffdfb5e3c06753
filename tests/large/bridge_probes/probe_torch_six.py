import abc
import sys

import torch
from probing import absent_from, refusal


def old_names_with_no_import():
    names = "PY3 FileNotFoundError StringIO inf int_classes nan string_classes builtins queue"
    six = torch._six
    values = {name: getattr(six, name) for name in names.split()}
    values.update(builtins=six.builtins.__name__, queue=six.queue.__name__)
    return values, six.PY37 == (sys.version_info >= (3, 7)), six.container_abcs.Iterable


def old_functions():
    from torch._six import bind_method, get_function_from_type, istuple, with_metaclass

    class Made(with_metaclass(abc.ABCMeta, dict)):
        pass

    return (
        [type(Made), Made.__bases__],
        [istuple(each) for each in ((), [], torch.ones(2).max(0))],
        [get_function_from_type(dict, "get") is dict.get, get_function_from_type(dict, "absent")],
        bind_method(len, [1, 2], list)(),
    )


def old_names_for_python_2():
    absent_from(torch, "1.5", "1.9")
    from torch._six import PY2, exec_, imap, raise_from

    scope = {}
    exec_("x = 3", scope)
    return PY2, scope["x"], list(imap(abs, [-1])), refusal(raise_from, KeyError(), ValueError())
