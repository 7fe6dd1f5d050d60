import torch
import torch.nn.functional as F
from torch import nn


def pathway(ours, listener):
    hidden, inputs = ours.hidden_weight.shape[1:]
    plain = nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, 1))
    for theirs, own in zip(plain.parameters(), ours.parameters(), strict=True):
        theirs.data = own[listener].detach().clone().view_as(theirs)
    return plain


class Listener:
    def __init__(self, ours, listener):
        self.slow, self.fast = pathway(ours.slow, listener), pathway(ours.fast, listener)

    def pretrain(self, batches):
        optimizer = torch.optim.Adam(self.slow.parameters(), 0.002)
        for inputs, labels in batches:
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(self.slow(inputs)[:, 0], labels).backward()
            optimizer.step()

    def logits(self, inputs):
        return (self.slow(inputs) + self.fast(inputs))[..., 0]

    def expose(self, inputs, labels, tests, fast_decay=0.0, own_decisions=False, descend=torch.optim.SGD):
        """P(pier) for the tests, before exposure and after each token."""
        groups = [
            {"params": self.slow.parameters(), "lr": 0.01},
            {"params": self.fast.parameters(), "lr": 0.18, "weight_decay": fast_decay / 0.18},
        ]
        optimizer, p_pier = descend(groups), [self.logits(tests).detach().sigmoid()]
        for token, label in zip(inputs, labels, strict=True):
            optimizer.zero_grad()
            logit = self.logits(token)
            F.binary_cross_entropy_with_logits(logit, (logit > 0).float() if own_decisions else label).backward()
            optimizer.step()
            with torch.no_grad():
                p_pier.append(self.logits(tests).sigmoid())
        return torch.stack(p_pier)
