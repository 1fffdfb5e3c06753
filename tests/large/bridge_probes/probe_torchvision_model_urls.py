import re
import sys

import torchvision  # noqa: F401


def old_addresses():
    from torchvision.models.resnet import model_urls  # noqa: F401

    prefix = "torchvision.models."
    modules = {name: module for name, module in sys.modules.items() if name.startswith(prefix)}
    return {
        name: dict(module.model_urls)
        for name, module in modules.items()
        if "model_urls" in vars(module) and not re.search("quantization|efficientnet", name)
    }
