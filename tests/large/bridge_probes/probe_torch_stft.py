import torch
from probing import absent_from, tensor, through_compilers, with_gradients

WINDOW = tensor(16, seed=1).abs() + 0.5


def old_stft():
    x = tensor(2, 64)
    return [
        with_gradients(lambda x: torch.stft(x, 16, 4, 16, WINDOW), x),
        torch.stft(x[0].float(), n_fft=16, center=False, normalized=True, onesided=False),
        torch.functional.stft(x, 16, win_length=8, pad_mode="constant"),
        x.stft(16, hop_length=8),
    ]


def old_istft():
    absent_from(torch, "0", "1.6")
    x = tensor(2, 9, 12, 2)
    return [
        with_gradients(lambda x: torch.istft(x, 16, 4, window=WINDOW), x),
        torch.istft(input=x[0].float(), n_fft=16, normalized=True, length=40),
        torch.functional.istft(x, 16),
        x.istft(16, 4),
    ]


def there_and_back(x):
    return torch.istft(torch.stft(x, 16, return_complex=True) * 2, 16)


def unchanged_calls():
    x = tensor(64)
    return [
        there_and_back(x),
        torch.stft(x, 16, return_complex=False),
        torch.stft(torch.complex(x, x), 16),
        torch.stft(x, 16, window=torch.complex(WINDOW, WINDOW)),
    ]


def unchanged_compilers():
    return through_compilers(there_and_back, tensor(64))
