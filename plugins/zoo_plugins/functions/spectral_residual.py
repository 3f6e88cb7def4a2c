"""Hou and Zhang's saliency: what is left of an image once its spectrum's trend is taken out."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, uniform_filter


def spectral_residual(image: Image.Image, task: str) -> np.ndarray:
    spectrum = np.fft.fft2(np.asarray(image.convert("L").resize((64, 64)), float))
    amplitude = np.log1p(np.abs(spectrum))
    residual = amplitude - uniform_filter(amplitude, 3, mode="wrap")
    salient = np.fft.ifft2(np.exp(residual + 1j * np.angle(spectrum)))
    return gaussian_filter(np.abs(salient) ** 2, 3)
