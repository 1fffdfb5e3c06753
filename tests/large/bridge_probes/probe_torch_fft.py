import itertools

import torch
from probing import refusal, tensor, through_compilers, with_gradients

FLAGS = (False, True)
SHAPES = ((2, 3, 4, 6), (4, 3, 5))


def old_complex_transforms():
    return [
        with_gradients(lambda x: transform(x, rank, normalized), tensor(*shape, 2))  # noqa: B023
        for transform in (torch.fft, torch.ifft)
        for shape, rank, normalized in itertools.product(SHAPES, (1, 2, 3), FLAGS)
    ]


def old_rfft():
    return [
        with_gradients(lambda x: torch.rfft(x, *options), tensor(*shape))  # noqa: B023
        for shape, *options in itertools.product(SHAPES, (1, 2, 3), FLAGS, FLAGS)
    ]


def old_irfft():
    results = []
    for shape, *options in itertools.product(SHAPES, (1, 2, 3), FLAGS, FLAGS):
        spectrum, sizes = torch.rfft(tensor(*shape), *options), torch.Size(shape[-options[0] :])
        results.append(with_gradients(lambda x: torch.irfft(x, *options, signal_sizes=sizes), spectrum))  # noqa: B023
    return results


def old_irfft_with_no_sizes():
    """In one dimension any spectrum will do. In more, only that of a real signal had a defined result."""
    return [
        with_gradients(lambda x: torch.irfft(x, 1, onesided=onesided), tensor(3, size, 2))  # noqa: B023
        for size, onesided in itertools.product((4, 5), FLAGS)
    ], torch.irfft(torch.rfft(tensor(4, 7), 2), signal_ndim=2)


def old_methods_on_slices_of_floats():
    x = tensor(3, 5, 4).float().transpose(0, 1)[..., 1:3]
    results = [x.fft(2), x.ifft(1, normalized=True), x.rfft(2, onesided=False), x.irfft(1)]
    return results, [each.is_contiguous() for each in results]


def old_refusals():
    x = tensor(4, 4, 2)
    calls = [(torch.fft, x[..., :1], 1), (torch.fft, x, 3), (torch.rfft, x, 4), (torch.rfft, x.long(), 1)]
    return [refusal(*call) for call in calls], refusal(torch.irfft, x, 2, signal_sizes=(4, 9))


def spectrum(x):
    return torch.view_as_real(torch.fft.rfft(x))


def unchanged_module():
    return through_compilers(spectrum, tensor(6))
