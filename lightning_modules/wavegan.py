"""WaveGAN, trained as a Wasserstein GAN with a gradient penalty (Gulrajani et al. 2017)."""

from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from neurophone.config.models import OptimizerConfig
from neurophone.lightning_modules.base import SteppedModule
from neurophone.models.wavegan import WaveGAN


class WaveGANModule(SteppedModule):
    """A batch is [critic updates, syllables, samples]. Under DDP, set `find_unused_parameters`."""

    def __init__(self, model: WaveGAN, optimizer: OptimizerConfig, seed: int = 0) -> None:
        super().__init__(optimizer, seed)
        self.model = model
        self.automatic_optimization = False

    def configure_optimizers(self) -> list[Optimizer]:
        return [self.adam(self.model.generator.parameters()), self.adam(self.model.critic.parameters())]

    def critic_losses(self, real: Tensor, latents: Tensor, mix: Tensor) -> tuple[Tensor, Tensor]:
        """The critic's estimate of the Wasserstein distance, and its gradient penalty."""
        critic = self.model.critic
        with torch.no_grad():
            fake = self.model.generator(latents)
        distance = critic(real).mean() - critic(fake).mean()
        return distance, (critic.slopes(real.lerp(fake, mix)).norm(dim=1) - 1).square().mean()

    def generator_loss(self, latents: Tensor) -> Tensor:
        return -self.model.critic(self.model.generator(latents)).mean()

    def compile_step(self, **options: Any) -> None:
        self.critic_losses = torch.compile(self.critic_losses, **options)  # type: ignore[method-assign]
        self.generator_loss = torch.compile(self.generator_loss, **options)  # type: ignore[method-assign]

    def step(self, batch: Tensor) -> dict[str, Tensor]:
        # Only the generator's optimiser goes through Lightning's wrapper, so `global_step` counts its updates alone.
        for_generator, for_critic = self.optimizers()[0], self.trainer.optimizers[1]  # type: ignore[index]
        count, losses = batch.shape[1], []
        for real in batch:
            distance, penalty = self.critic_losses(real, self._latents(count), torch.rand_like(real[:, :1]))
            self._descend(for_critic, self.model.config.penalty_weight * penalty - distance)
            losses.append(torch.stack([distance, penalty]).detach())
        self.model.critic.requires_grad_(False)  # spares the gradients of its weights
        generator_loss = self.generator_loss(self._latents(count))
        self.model.critic.requires_grad_(True)
        self._descend(for_generator, generator_loss)
        distance, penalty = torch.stack(losses).mean(0)
        return {"wasserstein_distance": distance, "penalty": penalty, "generator_loss": generator_loss.detach()}

    def _latents(self, count: int) -> Tensor:
        return torch.empty(count, self.model.latent_size, device=self.device).uniform_(-1, 1)

    def _descend(self, optimizer: Any, loss: Tensor) -> None:
        self.manual_backward(loss)  # a plain backward() would let the ranks drift apart in silence
        optimizer.step()
        optimizer.zero_grad()
