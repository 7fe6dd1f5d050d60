import torch
import torch.nn.functional as F
from torch import nn


def copied(layer, ours):
    layer = layer.to(ours.weight)
    layer.weight.data = (ours.weight.mT if ours.weight.ndim == 3 else ours.weight).detach().contiguous().clone()
    layer.bias.data = ours.bias.detach().clone()
    return layer


def copy_back(layers, ours):
    for layer, own in zip(layers, ours, strict=True):
        own.weight.data = (layer.weight.mT if layer.weight.ndim == 3 else layer.weight).detach().contiguous()
        own.bias.data = layer.bias.detach()


class Generator(nn.Module):
    def __init__(self, ours):
        super().__init__()
        self.frames = ours.frames
        self.project = copied(nn.Linear(*ours.project.weight.shape[::-1]), ours.project)
        self.convs = nn.ModuleList(
            copied(nn.ConvTranspose1d(len(conv.weight), conv.weight.shape[2], 25, 4), conv) for conv in ours.convs
        )

    def forward(self, z):
        x = self.project(z).view(len(z), self.frames, -1).mT
        for conv in self.convs:
            x = conv(F.relu(x))[:, :, 10 : 10 + 4 * x.shape[2]]
        return x[:, 0].tanh()


class Critic(nn.Module):
    def __init__(self, ours):
        super().__init__()
        self.shuffle = ours.phase_shuffle
        self.convs = nn.ModuleList(
            copied(nn.Conv1d(conv.weight.shape[2], len(conv.weight), 25, 4), conv) for conv in ours.convs
        )
        self.score = copied(nn.Linear(*ours.score.weight.shape[::-1]), ours.score)

    def forward(self, waveforms):
        x = waveforms[:, None]
        for conv in self.convs:
            x = F.leaky_relu(conv(F.pad(x, (10, 11))), 0.2)
            if conv is not self.convs[-1] and self.shuffle and self.training:
                shift = int(torch.randint(-self.shuffle, self.shuffle + 1, ()))
                left, right = max(shift, 0), max(-shift, 0)
                x = F.pad(x, (left, right), "reflect")[:, :, right : right + x.shape[2]]
        return self.score(x.mT.flatten(1))[:, 0]


class WaveGAN(nn.Module):
    def __init__(self, ours):
        super().__init__()
        self.generator, self.critic = Generator(ours.generator), Critic(ours.critic)
        self.optimizers = [torch.optim.Adam(net.parameters(), 1e-4, (0.5, 0.9)) for net in self.children()]

    def critic_losses(self, real, z, mix):
        with torch.no_grad():
            fake = self.generator(z)
        distance = self.critic(real).mean() - self.critic(fake).mean()
        between = (real + mix * (fake - real)).requires_grad_()
        (slopes,) = torch.autograd.grad(self.critic(between).sum(), between, create_graph=True)
        return distance, ((slopes.norm(dim=1) - 1) ** 2).mean()

    def generator_loss(self, z):
        return -self.critic(self.generator(z)).mean()

    def copy_to(self, ours):
        copy_back([self.generator.project, *self.generator.convs], [ours.generator.project, *ours.generator.convs])
        copy_back([self.critic.score, *self.critic.convs], [ours.critic.score, *ours.critic.convs])

    def step(self, batch):
        """Gives the mean estimate of the Wasserstein distance."""

        def latents():
            return batch.new_empty(batch.shape[1], self.generator.project.in_features).uniform_(-1, 1)

        for_generator, for_critic = self.optimizers
        distances = []
        for real in batch:
            distance, penalty = self.critic_losses(real, latents(), torch.rand_like(real[:, :1]))
            for_critic.zero_grad()
            (10 * penalty - distance).backward()
            for_critic.step()
            distances.append(distance.detach())
        loss = self.generator_loss(latents())
        for_generator.zero_grad()
        loss.backward()
        for_generator.step()
        return torch.stack(distances).mean()


def recover(generator, target, steps, rng):
    """One start of latent recovery, with stochastic clipping."""

    def magnitudes(waveform):
        return torch.stft(waveform, 256, 128, window=window, center=False, return_complex=True).abs()

    window, size = torch.hann_window(256, device=target.device), generator.project.in_features
    z, wanted = torch.from_numpy(rng.uniform(-1, 1, (1, size))).to(target).requires_grad_(), magnitudes(target)
    optimizer, best = torch.optim.Adam([z], 0.01, (0.9, 0.99)), (torch.inf, None)
    for _ in range(steps):
        loss = (magnitudes(generator(z)[0]) - wanted).abs().mean()
        best = min(best, (loss.item(), z.detach().clone()), key=lambda pair: pair[0])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        z.data = z.data.where(z.abs() <= 1, torch.from_numpy(rng.uniform(-1, 1, (1, size))).to(target))
    return best[1]
