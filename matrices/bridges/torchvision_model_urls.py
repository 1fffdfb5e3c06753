"""The dictionary `model_urls` of each module of torchvision.models, made from its first weights."""

import sys
from types import ModuleType
from typing import Optional

# The keys of each module's dictionary. efficientnet is left out, since its files are no longer the same.
KEYS = {
    "alexnet": "alexnet",
    "densenet": "densenet121 densenet169 densenet201 densenet161",
    "detection.faster_rcnn": """fasterrcnn_resnet50_fpn_coco fasterrcnn_mobilenet_v3_large_320_fpn_coco
        fasterrcnn_mobilenet_v3_large_fpn_coco""",
    "detection.fcos": "fcos_resnet50_fpn_coco",
    "detection.keypoint_rcnn": "keypointrcnn_resnet50_fpn_coco_legacy keypointrcnn_resnet50_fpn_coco",
    "detection.mask_rcnn": "maskrcnn_resnet50_fpn_coco",
    "detection.retinanet": "retinanet_resnet50_fpn_coco",
    "detection.ssd": "ssd300_vgg16_coco",
    "detection.ssdlite": "ssdlite320_mobilenet_v3_large_coco",
    "googlenet": "googlenet",
    "inception": "inception_v3_google",
    "mobilenetv2": "mobilenet_v2",
    "mobilenetv3": "mobilenet_v3_large mobilenet_v3_small",
    "regnet": " ".join(
        f"regnet_{family}_{size}"
        for family in "yx"
        for size in "400mf 800mf 1_6gf 3_2gf 8gf 16gf 32gf".split()
    ),
    "resnet": """resnet18 resnet34 resnet50 resnet101 resnet152 resnext50_32x4d resnext101_32x8d
        wide_resnet50_2 wide_resnet101_2""",
    "segmentation.deeplabv3": """deeplabv3_resnet50_coco deeplabv3_resnet101_coco
        deeplabv3_mobilenet_v3_large_coco""",
    "segmentation.fcn": "fcn_resnet50_coco fcn_resnet101_coco",
    "segmentation.lraspp": "lraspp_mobilenet_v3_large_coco",
    "shufflenetv2": "shufflenetv2_x0.5 shufflenetv2_x1.0 shufflenetv2_x1.5 shufflenetv2_x2.0",
    "squeezenet": "squeezenet1_0 squeezenet1_1",
    "vgg": "vgg11 vgg13 vgg16 vgg19 vgg11_bn vgg13_bn vgg16_bn vgg19_bn",
    "video.resnet": "r3d_18 mc3_18 r2plus1d_18",
    "vision_transformer": "vit_b_16 vit_b_32 vit_l_16 vit_l_32",
}
# The keys that are not a model's name, with or without "_coco". None stood for unpublished weights.
MODELS = {
    "inception_v3_google": "inception_v3",
    "keypointrcnn_resnet50_fpn_coco_legacy": "keypointrcnn_resnet50_fpn",
    "shufflenetv2_x0.5": "shufflenet_v2_x0_5",
    "shufflenetv2_x1.0": "shufflenet_v2_x1_0",
    "shufflenetv2_x1.5": None,
    "shufflenetv2_x2.0": None,
}


def _address(models: ModuleType, key: str) -> Optional[str]:
    name = MODELS.get(key, key.replace("_coco", ""))
    if name is None:
        return None
    ending = "_LEGACY" if key.endswith("_legacy") else "_V1"
    return next(str(each.url) for each in models.get_model_weights(name) if each.name.endswith(ending))


def restore(module: ModuleType) -> None:
    for name, keys in KEYS.items():
        # Some of the modules are hidden behind a function of the same name.
        holder = sys.modules[f"torchvision.models.{name}"]
        vars(holder).setdefault("model_urls", {key: _address(module.models, key) for key in keys.split()})
