# The addresses that envd uses when neither the user nor the machine names one. Those of PyPI and
# conda-forge are asked of pip and conda themselves, with the builder's own settings left out.

function(first_address result)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ERROR_QUIET)
  string(REGEX MATCH "https://[A-Za-z0-9./_-]*[A-Za-z0-9]" address "${output}")
  set(${result} "${address}" PARENT_SCOPE)
endfunction()

if(NOT ENVD_DEFAULT_INDEX_URL)
  foreach(python python3 /usr/bin/python3)
    if(NOT index)
      first_address(index ${python} -c
        "print(__import__('pip._internal.models.index', fromlist=['PyPI']).PyPI.simple_url)")
    endif()
  endforeach()
  if(NOT index)
    message(WARNING "pip was not found, so envd has no default Python index: "
      "pass -DENVD_DEFAULT_INDEX_URL=..., or set ENVD_INDEX_URL when running it")
  endif()
  set(ENVD_DEFAULT_INDEX_URL "${index}" CACHE STRING "Default Python index" FORCE)
endif()

if(NOT ENVD_DEFAULT_CONDA_CHANNEL)
  first_address(alias micromamba config list --all --no-rc --no-env channel_alias)
  if(NOT alias)
    first_address(alias conda config --describe channel_alias)
  endif()
  if(NOT alias)
    set(alias https://prefix.dev)
  endif()
  set(ENVD_DEFAULT_CONDA_CHANNEL ${alias}/conda-forge CACHE STRING "Default conda channel" FORCE)
endif()

set(ENVD_DEFAULT_TORCH_INDEX https://download.pytorch.org/whl
  CACHE STRING "Default root of PyTorch's per-CUDA indexes")
set(ENVD_DEFAULT_NVIDIA_REDIST https://developer.download.nvidia.com/compute/cuda/redist
  CACHE STRING "Default root of NVIDIA's redistributable archives")
set(ENVD_DEFAULT_VENDOR_INDEXES "pypi.nvidia.com developer.download.nvidia.com"
  CACHE STRING "Hosts of public indexes that hold copies of others' packages, and so are not private")
# pypa/pip#14250, rapidsai/cugraph#4282
set(ENVD_DEFAULT_RETIRED_INDEXES "pypi.ngc.nvidia.com"
  CACHE STRING "Hosts of public indexes that are gone, and are left out of the extra indexes")
set(ENVD_DEFAULT_DEBIAN_SNAPSHOT https://snapshot.debian.org/archive/debian/20250520T000000Z
  CACHE STRING "Debian archive that keeps the pinned .deb files once mirrors drop them")

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/defaults.h CONTENT [[
#pragma once
#define ENVD_VERSION "@PROJECT_VERSION@"
#define DEFAULT_INDEX_URL "@ENVD_DEFAULT_INDEX_URL@"
#define DEFAULT_CONDA_CHANNEL "@ENVD_DEFAULT_CONDA_CHANNEL@"
#define DEFAULT_TORCH_INDEX "@ENVD_DEFAULT_TORCH_INDEX@"
#define DEFAULT_NVIDIA_REDIST "@ENVD_DEFAULT_NVIDIA_REDIST@"
#define DEFAULT_VENDOR_INDEXES "@ENVD_DEFAULT_VENDOR_INDEXES@"
#define DEFAULT_RETIRED_INDEXES "@ENVD_DEFAULT_RETIRED_INDEXES@"
#define DEFAULT_DEBIAN_SNAPSHOT "@ENVD_DEFAULT_DEBIAN_SNAPSHOT@"
]])
