from probing import array
from skimage import measure

A, B = abs(array(16, 16, 3)) / 4, abs(array(16, 16, 3) + array(16, 16, 3, seed=1) / 3) / 5
PAIRS = [(A, B), (A - 0.1, B), ((A * 255).astype("uint8"), (B * 255).astype("uint8"))]
SINGLE = (A.astype("float32"), B.astype("float32"))


def old_errors():
    return [
        [measure.compare_mse(*pair), measure.compare_psnr(*pair), measure.compare_psnr(*pair, 2.0)]
        + [measure.compare_nrmse(*pair, norm) for norm in ("Euclidean", "min-max", "mean")]
        for pair in PAIRS
    ], [measure.compare_mse(*SINGLE), measure.compare_psnr(*SINGLE)]


def old_ssim():
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "data_range": 1}
    return [
        [
            measure.compare_ssim(a, b, multichannel=True),
            measure.compare_ssim(a[..., 0], b[..., 0], 5, gradient=True, full=True),
            measure.compare_ssim(a, b, multichannel=True, **options),
        ]
        for a, b in (*PAIRS, SINGLE)
    ]
