"""The torch that a source's own code allows. The builds of torch are stand-ins, and nothing is compiled."""

import pytest

from support.user import make_sdist, make_wheel, versions

OLDEST, NEWEST = "1.10.2", "1.13.1"
SETUP = "from torch.utils.cpp_extension import CppExtension\nsetup(name='kernels', ext_modules={})\n"
NAMED = SETUP.format("['src/a.cpp']")
LISTED = SETUP.format("glob('src/*.cpp')")
OLD = "THCudaTensor *x;\n"


@pytest.fixture
def resolve(new_user, own_mirror):
    for version in (OLDEST, NEWEST):
        make_wheel(own_mirror.pypi, "torch", version)
    for name, version in (("setuptools", "59.5.0"), ("wheel", "1")):
        make_wheel(own_mirror.pypi, name, version)
    user = new_user(own_mirror, ENVD_TORCH_INDEX="none", ENVD_CONDA_CHANNEL="none")

    def resolve(files, *request, status=0):
        make_sdist(own_mirror.pypi, "kernels", "1", files={"setup.py": NAMED, **files})
        return user.json("resolve", "--no-daemon", "--cpu", "kernels", *request, status=status)

    return resolve


BOUNDING = {
    "identifier": {"src/a.cpp": OLD},
    "header": {"src/a.cpp": '#include "THC/THCDeviceTensor.cuh"\n'},
    "listed file": {"setup.py": LISTED, "src/b.cpp": OLD},
    "included file": {"src/a.cpp": '#include "../b.h"', "b.h": f"#ifndef B_H\n#define B_H\n{OLD}#endif"},
    "after a guard": {"src/a.cpp": f"#if A\n#if B\n#endif\n#else\n#endif\n{OLD}"},
    "after prose": {"src/a.cpp": f'char c = \'"\'; auto s = "/*\\""; // it\'s\n{OLD}'},
    "as Windows saves it": {"src/a.cpp": "\ufeff#include <TH/THTensor.h>\r\n"},
}
HARMLESS = {
    "ported": {"src/a.cpp": "#include <THC/THC.h>\nTHCState *s; AT_CHECK(1); THCudaBlas_Sgemm(s);"},
    "comments": {"src/a.cpp": f"// {OLD}/*\n{OLD}*/"},
    "strings": {"src/a.cpp": f'f("THCudaTensor", R"x(")\n{OLD})x");'},
    "longer name": {"src/a.cpp": "MyTHCudaTensor *x;"},
    "own type": {"src/a.cpp": OLD, "own.h": "typedef at::Tensor THCudaTensor;"},
    "own macro": {"src/a.cpp": f"#ifndef THCudaTensor\n#define THCudaTensor int\n#endif\n{OLD}"},
    "own function": {"src/a.cpp": "int THCudaTensor_size(int a)\n{ return a; }"},
    "own header": {"src/a.cpp": "#include <TH/THTensor.h>", "include/TH/THTensor.h": ""},
    "version guard": {"src/a.cpp": f"#if TORCH_VERSION_MINOR < 11\n#if 1\n#endif\n{OLD}#endif"},
    "include test": {"src/a.cpp": '#if __has_include(<a.h>)\n#else\n#include "b.h"\n#endif', "src/b.h": OLD},
    "file not named": {"src/a.cpp": "", "src/b.cpp": OLD},
    "folder not listed": {"setup.py": LISTED, "unused/b.cpp": OLD},
    "another project": {"setup.py": LISTED, "other/setup.py": "", "other/src/b.cpp": OLD},
    "CUDA on a CPU": {"setup.py": SETUP.format("['b.cu']"), "b.cu": OLD},
    "guarded import": {"setup.py": f"try:\n import torch.utils.ffi\nexcept ImportError:\n pass\n{NAMED}"},
}


@pytest.mark.parametrize("files", BOUNDING.values(), ids=BOUNDING)
def test_what_cannot_be_ported_steers_torch(resolve, files):
    assert versions(resolve(files))["torch"] == OLDEST


@pytest.mark.parametrize("files", HARMLESS.values(), ids=HARMLESS)
def test_what_would_build_is_no_bound(resolve, files):
    assert versions(resolve(files))["torch"] == NEWEST


@pytest.mark.parametrize(
    ("code", "torch", "words"),
    [
        (
            "/* a\n b */\nTHCudaTensor_data(s, x);",
            NEWEST,
            "needs torch<1.11: src/a.cpp:3 uses THCudaTensor_data, which a newer torch lacks and envd cannot",
        ),
        (
            "C10_CUDA_KERNEL_LAUNCH_CHECK();\n#include <ATen/ceil_div.h>",
            OLDEST,
            "needs torch>=1.11: src/a.cpp:2 uses ATen/ceil_div.h, which an older torch lacks",
        ),
    ],
    ids=["too new", "too old"],
)
def test_a_refusal_names_the_file_the_line_and_the_range(resolve, code, torch, words):
    (cause,) = resolve({"src/a.cpp": code}, f"torch=={torch}", status=1)["causes"]
    assert cause["code"] == "extension-source"
    assert words in " ".join(cause["message"].split())
