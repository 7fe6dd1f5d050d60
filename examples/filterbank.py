"""A model of your own: neurophone evaluate decoding model=py:examples/filterbank.py:load"""

import torch

from neurophone.models.layers import Layer, TimeAxis


class Filterbank(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv1d(1, 64, kernel_size=400, stride=160)
        self.axes = {"filters": TimeAxis().after_convolution(kernel=400, stride=160, left_padding=0)}
        self.default_layer = "filters"

    def listen(self, waveforms, layers):
        values = self.conv(waveforms[:, None]).abs().mT  # [sounds, frames, channels]
        return {"filters": Layer(values, self.axes["filters"])}


def load():
    return Filterbank()  # with your weights loaded
