from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import nn

from tests.plain.wavegan import copied, copy_back


class TransformerLayer(nn.Module):
    def __init__(self, ours, copy):
        super().__init__()
        self.heads, self.dropout = ours.heads, ours.dropout
        for name, weight in ours.named_parameters():
            own = weight[:, copy] if name.startswith("norm") else weight[copy]
            self.register_parameter(name, nn.Parameter(own.detach().clone()))

    def forward(self, x):
        batch, frames, width = x.shape
        q, k, v = (part.view(batch, frames, self.heads, -1).transpose(1, 2) for part in (x @ self.qkv).chunk(3, -1))
        # The skew of Huang et al. 2018 turns scores by distance into scores by position.
        by_distance = q @ self.distances[:, :frames].flip(1)
        relative = F.pad(by_distance, (1, 0)).view(batch, self.heads, frames + 1, frames)[:, :, 1:]
        scores = (q @ k.mT + relative) / q.shape[-1] ** 0.5
        scores = scores + torch.full((frames, frames), -torch.inf, device=x.device).triu(1)
        attended = F.dropout(scores.softmax(-1), self.dropout, self.training) @ v
        x = x + attended.transpose(1, 2).reshape(x.shape) @ self.mix
        x = F.layer_norm(x, [width], self.norm_weight[0, 0], self.norm_bias[0, 0])
        hidden = F.dropout(F.relu(x @ self.expand + self.expand_bias), self.dropout, self.training)
        x = x + hidden @ self.reduce + self.reduce_bias
        return F.layer_norm(x, [width], self.norm_weight[1, 0], self.norm_bias[1, 0])


class CPC(nn.Module):
    def __init__(self, ours):
        super().__init__()
        self.config, width = ours.config, ours.config.width
        shapes = [(10, 5, 3), (8, 4, 2), (4, 2, 1), (4, 2, 1), (4, 2, 1)]
        self.convs = nn.ModuleList(
            copied(nn.Conv1d(conv.weight.shape[2], width, *shape), conv)
            for conv, shape in zip(ours.convs, shapes, strict=True)
        )
        self.norms, self.lstms, self.heads = map(deepcopy, (ours.norms, ours.lstms, ours.predictor.heads))
        transformers = ours.predictor.transformers
        copies = range(len(transformers.qkv) if transformers else 0)
        self.transformers = nn.ModuleList(TransformerLayer(transformers, copy) for copy in copies)
        self.optimizer = torch.optim.Adam(self.parameters(), 2e-4)

    def copy_to(self, ours):
        copy_back(self.convs, ours.convs)
        ours.norms, ours.lstms, ours.predictor.heads = self.norms, self.lstms, self.heads
        for name, weight in ours.predictor.transformers.named_parameters() if self.transformers else ():
            weight.data = torch.stack([layer.get_parameter(name) for layer in self.transformers], name.count("norm"))

    def listen(self, waveforms):
        x = waveforms[:, None]
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = conv(x)
            x = (x - x.mean(1, keepdim=True)) * torch.rsqrt(x.var(1, keepdim=True) + 1e-5)
            x = F.relu(x * norm.weight[:, None] + norm.bias[:, None])
        layers = [x.mT]
        for lstm in self.lstms:
            layers.append(lstm(layers[-1])[0])
        return layers

    def loss(self, waveforms, negatives):
        """`negatives` is [windows, frames, count], as indices into all the windows' frames."""
        encoded, *_, context = self.listen(waveforms)
        steps, width = self.config.steps_ahead, self.config.width
        frames = encoded.shape[1] - steps
        context = context[:, :frames]
        if self.heads is None:
            predictions = [layer(context) for layer in self.transformers]
        else:
            predictions = self.heads(self.transformers[0](context) if self.transformers else context).chunk(steps, -1)
        wrong = encoded.reshape(-1, width)[negatives]
        losses = []
        for ahead, prediction in enumerate(predictions, 1):
            candidates = torch.cat([encoded[:, ahead : ahead + frames, None], wrong], dim=2)
            logits = (prediction[:, :, None] * candidates).mean(-1)
            logits = logits * width**0.5 if self.config.logit_scale == "sqrt" else logits
            losses.append(F.cross_entropy(logits.flatten(0, 1), negatives.new_zeros(len(logits) * frames)))
        return torch.stack(losses).mean()

    def step(self, waveforms, negatives):
        loss = self.loss(waveforms, negatives)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()
