"""The compare_ functions of skimage.measure, which moved to skimage.metrics and changed there."""

import inspect
from types import ModuleType
from typing import Any, Optional

import numpy

# skimage.metrics is imported at the first call, because it imports skimage.measure.


def compare_mse(im1: Any, im2: Any) -> Any:
    from skimage import metrics

    return metrics.mean_squared_error(im1, im2)


def compare_nrmse(im_true: Any, im_test: Any, norm_type: str = "euclidean") -> Any:
    from skimage import metrics

    return metrics.normalized_root_mse(im_true, im_test, normalization=norm_type)


def compare_psnr(im_true: Any, im_test: Any, data_range: Optional[float] = None) -> Any:
    from skimage import metrics

    return metrics.peak_signal_noise_ratio(im_true, im_test, data_range=data_range)


def compare_ssim(
    X: Any,
    Y: Any,
    win_size: Optional[int] = None,
    gradient: bool = False,
    data_range: Optional[float] = None,
    multichannel: bool = False,
    gaussian_weights: bool = False,
    full: bool = False,
    **options: Any,
) -> Any:
    """It worked in double precision, and took floats to range from -1 to 1."""
    from skimage import metrics
    from skimage.util import dtype_limits

    if data_range is None:
        least, most = dtype_limits(X, clip_negative=False)
        data_range = int(most) - int(least)
    if "channel_axis" in inspect.signature(metrics.structural_similarity).parameters:
        options["channel_axis"] = -1 if multichannel else None
    else:
        options["multichannel"] = multichannel
    options.update(win_size=win_size, gradient=gradient, gaussian_weights=gaussian_weights, full=full)
    return metrics.structural_similarity(
        X.astype(numpy.float64), Y.astype(numpy.float64), data_range=data_range, **options
    )


def restore(module: ModuleType) -> None:
    for function in (compare_mse, compare_nrmse, compare_psnr, compare_ssim):
        vars(module).setdefault(function.__name__, function)
