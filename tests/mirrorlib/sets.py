"""Interpreters, builds of torch, toolchains and ordinary projects."""

from .from_apt import Debs
from .from_conda import Conda
from .from_pip import Sdists, Wheels

# The old _openmp_mutex brings .tar.bz2 files into the closure; pip and wheel are noarch, with entry points.
PYTHON_39 = Conda("python=3.9.23 _openmp_mutex=4.5=2_gnu pip=25.2 wheel=0.45.1")
BUILD_TOOLS = Wheels("3.9", "setuptools==69.5.1 wheel==0.48.0 packaging==26.3 ninja==1.13.2")
NEWEST_SETUPTOOLS = Wheels("3.11", "setuptools==84.2.1")
REQUESTS = Wheels(
    "3.9",
    """requests==2.32.5 certifi==2026.10.19.post1 charset-normalizer==3.5.3 idna==3.20 urllib3==2.6.3
    pysocks==1.7.1""",
)

QUICK = (
    REQUESTS,
    BUILD_TOOLS,
    NEWEST_SETUPTOOLS,
    # docutils has a console script and a .data folder; flit-core builds mdurl.
    Wheels("3.9", "six==1.17.0 jinja2==3.1.6 markupsafe==3.0.4 pip==25.2 docutils==0.20.1 flit-core==3.12.0"),
    # This setuptools is the last for 3.9, where markupsafe's sdist needs one above 69.
    Wheels("3.9", "six==1.16.0 setuptools==82.0.1"),
    Wheels("3.11", "charset-normalizer==3.5.3 markupsafe==3.0.4"),
    # A version from git, and a backend that asks for more when it builds an editable.
    Wheels("3.9", "setuptools-scm==8.3.1 hatchling==1.27.0 editables==0.5 pathspec==0.12.1 pluggy==1.6.0"),
    Wheels("3.9", "trove-classifiers==2025.5.9.12 setuptools==59.5.0"),
    # Two neighbouring releases, of which the second removed some aliases.
    Wheels("3.9", "pyjwt==1.7.1"),
    Wheels("3.9", "pyjwt==2.0.1"),
    # Only a setup.py; only a pyproject.toml; a C extension.
    Sdists("docopt==0.6.2 mdurl==0.1.2 markupsafe==3.0.4"),
    PYTHON_39,
)

TORCH_1_NEEDS = Wheels("3.9", "numpy==1.26.4 pillow==11.3.0 typing-extensions==4.15.0")

DEBIAN_NVCC = Debs(
    "bookworm",
    """nvidia-cuda-toolkit=11.8.89~11.8.0-5~deb12u1 nvidia-cuda-dev=11.8.89~11.8.0-5~deb12u1
    libthrust-dev=1.17.2-2 libcub-dev=1.17.2-2 libcu++-dev=1.8.1-2""",
)

FLAGSHIP = (
    BUILD_TOOLS,
    TORCH_1_NEEDS,
    Wheels("3.9", "cffi==2.0.0 pycparser==2.23"),
    Sdists("dcnv2==0.4"),
    Conda("pytorch=1.11.0=cuda112py39* cudatoolkit=11.3 python=3.9.23", cuda="11.4"),
    Conda("gxx_impl_linux-64=10 sysroot_linux-64=2.17 libxcrypt"),
    Conda("ccache=4.14"),
    DEBIAN_NVCC,
    # Built for CUDA 10.2: there to be passed over on an Ampere card.
    Wheels("3.9", "torch==1.11.0"),
)

WHEELS = (
    PYTHON_39,
    BUILD_TOOLS,
    REQUESTS,
    TORCH_1_NEEDS,
    # The newest for 3.9, and one that this torch cannot use.
    Wheels("3.9", "numpy==2.0.2"),
    Wheels(
        "3.9",
        """torch==1.13.1 torchvision==0.14.1 nvidia-cuda-runtime-cu11==11.7.99 nvidia-cuda-nvrtc-cu11==11.7.99
        nvidia-cudnn-cu11==8.5.0.96 nvidia-cublas-cu11==11.10.3.66""",
    ),
)

# The smallest torch that needs no other package's libraries, and a compiler for an image to hold.
IMAGE = (
    PYTHON_39,
    BUILD_TOOLS,
    TORCH_1_NEEDS,
    Wheels("3.9", "torch==1.11.0"),
    Conda("gxx_impl_linux-64=10 sysroot_linux-64=2.17 libxcrypt"),
)

CURRENT = (
    BUILD_TOOLS,
    NEWEST_SETUPTOOLS,
    Wheels(
        "3.11",
        """numpy==2.4.6 scipy==1.17.1 filelock==4.7.0 fsspec==2026.9.0 jinja2==3.1.6 markupsafe==3.0.4
        mpmath==1.3.0 networkx==3.6.1 sympy==1.14.0 typing-extensions==4.16.0""",
    ),
    Wheels(
        "3.11",
        """torch==2.16.0 triton==3.9.0 cuda-toolkit==13.2.2 cuda-bindings==13.5.1 cuda-pathfinder==1.10.2
        nvidia-cublas==13.4.3.11 nvidia-cuda-cccl==13.3.5.0.6 nvidia-cuda-cupti==13.2.86
        nvidia-cuda-nvrtc==13.2.86 nvidia-cuda-runtime==13.2.86 nvidia-cudnn-cu13==9.28.1.4
        nvidia-cufft==12.2.0.57 nvidia-cufile==1.17.1.22 nvidia-cusolver==12.2.0.11
        nvidia-cusparse==12.7.10.12 nvidia-cusparselt-cu13==0.8.1.post1 nvidia-nccl-cu13==2.32.3
        nvidia-nvjitlink==13.5.79 nvidia-nvshmem-cu13==3.8.0 nvidia-nvtx==13.2.86""",
    ),
    # The last release that compiles its CUDA kernel by default; its CPU path is scipy's.
    Sdists("torch-linear-assignment==0.0.6"),
    Conda(
        """cuda-version=13.2 cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-nvvm-impl cuda-cudart-dev cuda-cccl
        libcublas-dev libcusparse-dev libcusolver-dev cuda-cuobjdump
        gxx_impl_linux-64=11 sysroot_linux-64=2.28 libxcrypt"""
    ),
)

# What the other sets lack for five real requirement sets. It holds nothing newer than they do of a package
# that they have, so their tests choose the same with and without it.
PROJECTS = (
    *QUICK,
    *WHEELS,
    *(part for part in CURRENT if isinstance(part, Wheels)),
    Wheels("3.9", "torch==1.11.0"),
    # transformers and accelerate.
    Wheels(
        "3.11",
        """accelerate==1.16.0 annotated-doc==0.0.7 annotated-types==0.8.0 anyio==4.16.0 click==8.5.1
        h11==0.16.0 hf-xet==1.8.2 httpcore2==2.18.2 httpx2==2.18.2 huggingface-hub==2.8.0 kernels==0.19.3
        markdown-it-py==4.4.0 psutil==7.2.2 pydantic==2.14.4 pydantic-core==2.50.5 pygments==2.21.1
        pyyaml==6.0.5 regex==2026.12.23 rich==15.0.0 safetensors==0.8.0 shellingham==1.5.4
        tokenizers==0.23.3 tomlkit==0.15.3 tqdm==4.70.2 transformers==5.27.1 truststore==0.10.5
        typer==0.29.5 typing-inspection==0.4.5""",
    ),
    # An older transformers, with the tokenizers and hub that it needs.
    Wheels(
        "3.11",
        """huggingface-hub==0.36.2 tokenizers==0.20.3 transformers==4.46.3""",
    ),
    # jupyter.
    Wheels(
        "3.11",
        """argon2-cffi==25.1.0 argon2-cffi-bindings==26.2.0 arrow==1.4.0 asttokens==3.0.2 async-lru==2.5.0
        attrs==26.1.0 babel==2.19.0 beautifulsoup4==4.15.0 cffi==2.1.1 comm==0.2.3 debugpy==1.8.23
        defusedxml==0.7.1 executing==2.3.0 fastjsonschema==2.22.3 fqdn==1.6.0 ipykernel==7.4.0
        ipython==9.19.1 ipython-pygments-lexers==1.2.0 ipywidgets==8.1.9 isoduration==20.11.0 jedi==0.20.2
        json5==0.17.3 jsonpointer==3.13 jsonschema==4.26.0 jsonschema-specifications==2025.9.1
        jupyter==1.1.1 jupyter-builder==1.4.0 jupyter-client==8.10.0 jupyter-console==6.6.3
        jupyter-core==5.9.1 jupyter-events==0.12.1 jupyter-lsp==2.3.1 jupyter-server==2.21.3
        jupyter-server-terminals==0.5.4 jupyterlab==4.7.0 jupyterlab-pygments==0.3.0
        jupyterlab-server==2.29.0 jupyterlab-widgets==3.0.17 lark==1.3.1 matplotlib-inline==0.2.2
        mistune==3.4.0 nbclient==0.11.0 nbconvert==7.18.0 nbformat==5.11.1 nest-asyncio2==1.7.4
        notebook==7.7.0 notebook-shim==0.2.4 overrides==7.7.0 pandocfilters==1.5.1 parso==0.8.8
        pexpect==4.9.0 platformdirs==4.16.0 prometheus-client==0.27.0 prompt-toolkit==3.0.53
        ptyprocess==0.7.0 pure-eval==0.2.4 pycparser==2.23 python-dateutil==4.0.0 python-json-logger==4.2.0
        pyzmq==27.3.0 referencing==0.37.0 rfc3339-validator==0.1.4 rfc3986-validator==0.1.1
        rfc3987-syntax==1.1.0 rpds-py==2026.9.1 send2trash==2.2.0 soupsieve==2.10 stack-data==0.6.3
        terminado==0.19.0 tornado==6.6.2 traitlets==5.16.1 turbohtml==1.16.5 tzdata==2026.6
        uri-template==1.3.0 wcwidth==0.9.6 webcolors==25.10.0 websocket-client==1.9.2
        widgetsnbextension==4.0.16""",
    ),
    # A vision project of 2020.
    Wheels(
        "3.9",
        """cycler==0.12.1 kiwisolver==1.4.7 matplotlib==3.3.3 numpy==1.19.5 opencv-python==4.4.0.46
        pillow==8.0.1 protobuf==6.33.6 pyparsing==3.3.4 python-dateutil==3.0.0 pyyaml==6.0.3 scipy==1.5.4
        tensorboardx==2.1 torchvision==0.12.0 tqdm==4.54.1 tzdata==2026.6 yacs==0.1.8""",
    ),
    # fastapi: the newest, and the last for pydantic 1.
    Wheels("3.11", "fastapi==0.168.4 opentelemetry-api==1.46.2 starlette==1.11.2 uvicorn==0.58.0"),
    Wheels("3.11", "fastapi==0.125.0 pydantic==1.10.27 starlette==0.50.0"),
    # The numerical stack, now and in 2024.
    Wheels(
        "3.11",
        """cloudpickle==3.1.3 joblib==1.6.0 llvmlite==0.50.0 narwhals==2.31.0 numba==0.68.1 pandas==3.1.2
        scikit-learn==1.9.1 threadpoolctl==3.8.0""",
    ),
    Wheels(
        "3.11",
        """llvmlite==0.43.0 numba==0.60.0 numpy==2.0.2 pandas==2.2.3 pytz==2026.6 scikit-learn==1.5.2
        scipy==1.13.1""",
    ),
)

# The last ipykernel for Python 3.9. Only pyzmq needs another file for 3.11.
EDITORS = (
    *QUICK,
    Wheels("3.11", "pyzmq==27.3.0"),
    Wheels(
        "3.9",
        """asttokens==3.0.2 comm==0.2.3 debugpy==1.8.21 decorator==5.3.2 exceptiongroup==1.3.2
        executing==2.3.0 importlib-metadata==8.7.0 ipykernel==6.31.0 ipython==8.18.1 jedi==0.19.2
        jupyter-client==8.6.3 jupyter-core==5.8.1 matplotlib-inline==0.2.2 nest-asyncio==1.6.0
        parso==0.8.7 pexpect==4.9.0
        platformdirs==4.4.0 prompt-toolkit==3.0.52 psutil==7.2.2 ptyprocess==0.7.0 pure-eval==0.2.4
        pygments==2.21.1 python-dateutil==3.0.0 pyzmq==27.3.0 stack-data==0.6.3 tornado==6.5.10
        traitlets==5.15.1 typing-extensions==4.15.0 tzdata==2026.6 wcwidth==0.9.6 zipp==3.23.0""",
    ),
)
