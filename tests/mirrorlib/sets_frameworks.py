"""Packages with GPU code besides torch. They go into a root of their own, as the native ones do."""

from .from_pip import Wheels

FRAMEWORKS = (
    # torch for CUDA 12, and what can share its libraries.
    Wheels(
        "3.11",
        """bitsandbytes==0.51.0 cuda-bindings==12.9.4 cuda-core==1.2.2 cuda-pathfinder==1.10.2
        cupy-cuda12x==14.3.0 faiss-gpu==1.15.1 faiss-gpu-cu12==1.14.1.post1 filelock==4.7.0
        flatbuffers==26.12.11 fsspec==2026.9.0 jax==0.10.2 jax-cuda12-pjrt==0.10.2
        jax-cuda12-plugin==0.10.2 jaxlib==0.10.2 jinja2==3.1.6 markupsafe==3.0.4 ml-dtypes==0.7.0
        mpmath==1.3.0 networkx==3.6.1 numpy==2.4.6 nvidia-cublas-cu12==12.8.4.1
        nvidia-cuda-cupti-cu12==12.8.90 nvidia-cuda-nvcc-cu12==12.9.86 nvidia-cuda-nvrtc-cu12==12.8.93
        nvidia-cuda-runtime-cu12==12.8.90 nvidia-cudnn-cu12==9.10.2.21 nvidia-cufft-cu12==11.3.3.83
        nvidia-cufile-cu12==1.13.1.3 nvidia-curand-cu12==10.3.9.90 nvidia-cusolver-cu12==11.7.3.90
        nvidia-cusparse-cu12==12.5.8.93 nvidia-cusparselt-cu12==0.7.1 nvidia-nccl-cu12==2.27.5
        nvidia-nvjitlink-cu12==12.8.93 nvidia-nvshmem-cu12==3.4.5 nvidia-nvtx-cu12==12.8.90
        nvmath-python==1.1.0 onnxruntime-gpu==1.26.0 opt-einsum==3.4.0 packaging==26.4 protobuf==7.37.1
        scipy==1.17.1 sympy==1.14.0 torch==2.10.0 triton==3.6.0 typing-extensions==4.16.0""",
    ),
    # The newest, which a V100 cannot run, or nothing can.
    Wheels(
        "3.11",
        """cuda-bindings==13.5.1 cuda-core==1.3.1 cupy-cuda13x==14.3.0 onnxruntime-gpu==1.32.0
        nvidia-cudnn-cu12==9.29.0.40 bitsandbytes==0.45.5 xformers==0.0.36 mslk==0.0.0""",
    ),
    Wheels("3.11", "xformers==0.0.35"),
)

MORE_FRAMEWORKS = (
    # vLLM, of which llguidance needs glibc 2.31.
    Wheels(
        "3.11",
        """agent-detector==2.0.0 aiohappyeyeballs==2.7.1 aiohttp==3.14.5 aiosignal==1.4.0
        annotated-doc==0.0.7 annotated-types==0.9.0 anthropic==2.25.0 anyio==4.17.0
        apache-tvm-ffi==0.1.11 astor==0.8.1 attrs==26.1.0 blake3==1.0.12 cachetools==8.0.5 cbor2==6.4.0
        certifi==2026.10.19.post1 cffi==2.1.1 charset-normalizer==3.5.3 click==8.5.1 cloudpickle==3.1.3
        compressed-tensors==0.20.1 cryptography==51.0.1 cuda-python==13.5.1 cuda-tile==1.9.0
        cuda-toolkit==13.0.3.0 depyf==0.20.0 detect-installer==0.2.1 dill==0.4.1 dnspython==2.9.2
        docstring-parser==0.18.0 einops==0.8.2 email-validator==2.4.0 fastapi==0.136.3
        fastapi-cli==0.0.35 fastapi-cloud-cli==0.29.3 fastar==0.12.0 fastsafetensors==0.5.0
        flashinfer-python==0.7.6.post1 frozenlist==1.8.0 googleapis-common-protos==1.76.0 grpcio==1.86.1
        h11==0.16.0 hf-xet==1.8.2 httpcore==1.0.9 httpcore2==2.18.4 httptools==0.9.0 httpx==0.29.0
        httpx2==2.18.4 huggingface-hub==2.9.0 humming-kernels==0.1.20 idna==3.22 ijson==3.6.0
        instanttensor==0.2.2 jiter==0.21.0 jmespath==1.1.0 jsonschema==4.26.0
        jsonschema-specifications==2025.9.1 kernels==0.19.3 lark==1.2.2 llguidance==1.7.6
        llvmlite==0.47.0 loguru==0.8.0 markdown-it-py==4.4.0 mcp==2.4.1 mcp-types==2.4.1 mdurl==0.1.2
        meteorjson==3.13.0 mistral-common==1.13.1 model-hosting-container-standards==0.1.16
        msgspec==0.23.0 multidict==7.3.0 nccl-extensions==0.1.0 nccl4py==0.7.0 ninja==1.13.2
        numba==0.65.0 numpy==2.3.5 nvidia-cublas==13.1.1.3 nvidia-cuda-cccl==13.0.85
        nvidia-cuda-crt==13.0.88 nvidia-cuda-cupti==13.0.85 nvidia-cuda-nvcc==13.0.88
        nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cudnn-cu13==9.24.0.43
        nvidia-cudnn-frontend==1.35.1 nvidia-cufft==12.0.0.61 nvidia-cufile==1.15.1.6
        nvidia-curand==10.4.0.35 nvidia-cusolver==12.0.4.66 nvidia-cusparse==12.6.3.3
        nvidia-cusparselt-cu13==0.8.1 nvidia-cutlass-dsl==4.8.0 nvidia-cutlass-dsl-libs-base==4.8.0
        nvidia-cutlass-dsl-libs-core==4.8.0 nvidia-cutlass-dsl-libs-cu12==4.8.0
        nvidia-cutlass-dsl-libs-cu13==4.8.0 nvidia-ml-py==13.620.70 nvidia-nccl-cu13==2.30.7
        nvidia-nvjitlink==13.5.79 nvidia-nvshmem-cu13==3.4.5 nvidia-nvtx==13.0.85 nvidia-nvvm==13.0.88
        nvtx==0.2.15 openai==3.77.0 opencv-python-headless==5.1.0.95 opentelemetry-api==1.46.2
        opentelemetry-exporter-http-transport==0.67b2 opentelemetry-exporter-otlp==1.46.2
        opentelemetry-exporter-otlp-common==0.67b2 opentelemetry-exporter-otlp-proto-common==1.46.2
        opentelemetry-exporter-otlp-proto-grpc==1.46.2 opentelemetry-exporter-otlp-proto-http==1.46.2
        opentelemetry-proto==1.46.2 opentelemetry-sdk==1.46.2 opentelemetry-semantic-conventions==0.67b2
        opentelemetry-semantic-conventions-ai==0.5.1 oss-harmony==0.0.12 outlines-core==0.2.14
        partial-json-parser==0.2.1.1.post7 pillow==13.0.0 portalocker==4.5.0 prometheus-client==0.27.0
        prometheus-fastapi-instrumentator==8.1.1 propcache==0.5.4 psutil==7.2.2 py-cpuinfo==9.0.0
        pybase64==1.6.0 pycountry==26.2.16 pycparser==3.12 pydantic==2.14.4 pydantic-core==2.50.5
        pydantic-extra-types==2.11.1 pydantic-settings==2.16.4 pygments==2.21.1 pyjwt==2.15.1
        pynvvideocodec==3.0.0 python-dotenv==1.2.5 python-json-logger==4.2.0 python-multipart==0.0.37
        pyyaml==6.0.5 pyzmq==27.3.0 quack-kernels==0.6.5 referencing==0.37.0 regex==2026.12.32
        requests==2.34.2 rich==15.0.0 rich-toolkit==0.20.6 rignore==0.8.1 rpds-py==2026.9.1
        safetensors==0.8.0 sentencepiece==0.2.3 sentry-sdk==3.1.0 setproctitle==1.3.8 setuptools==84.2.1
        shellingham==1.5.4 sniffio==1.3.1 sse-starlette==5.0.1 starlette==1.11.2 supervisor==4.3.0
        tabulate==0.10.0 tiktoken==0.14.0 tilelang==0.1.12 tokenizers==0.23.3 tokenspeed-mla==2.0.3
        tokenspeed-triton==3.9.10.post20261216 tomlkit==0.15.3 torch==2.14.0 torch-c-dlpack-ext==0.1.5
        torchaudio==2.11.1 torchcodec==1.0.0 torchvision==0.29.2 tqdm==4.70.2 transformers==5.27.1
        triton==3.8.0 truststore==0.10.5 typer==0.34.0 typing-inspection==0.4.5 urllib3==2.8.1
        uvicorn==0.58.0 uvloop==0.24.0 vllm==0.36.0 watchfiles==1.3.0 websockets==17.4 xgrammar==0.2.9
        yarl==1.25.1 z3-solver==4.15.4.0""",
        glibc=31,
    ),
    # TensorFlow.
    Wheels(
        "3.11",
        """absl-py==2.5.1 astunparse==1.6.3 gast==0.7.0 google-pasta==0.2.0 h5py==3.14.0 keras==3.16.0
        libclang==18.1.1 namex==0.1.0 optree==0.20.0 six==1.17.0 tensorflow==2.22.1 termcolor==3.4.0
        wheel==0.48.0 wrapt==2.5.2 nvidia-nccl-cu12==2.32.7""",
    ),
)

SETS = {"frameworks": FRAMEWORKS, "more-frameworks": MORE_FRAMEWORKS}
