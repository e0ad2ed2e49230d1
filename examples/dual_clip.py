"""A changed PPO loss: dual-clip PPO (Ye et al. 2020).

Run this file, or write `algorithm: python:dual_clip.py:DualClipPPO`. It reads the `ppo` section.
"""

import jax.numpy as jnp

import sparring


class DualClipPPO(sparring.PPO):
    def __init__(self, bound=3.0):
        self.bound = bound

    def policy_loss(self, batch, settings):
        """Where the advantage is negative, PPO's loss grows with the ratio without limit. Bound it."""
        loss = super().policy_loss(batch, settings)
        return jnp.where(batch.advantage < 0, jnp.minimum(loss, -self.bound * batch.advantage), loss)


if __name__ == "__main__":
    run = sparring.train("tic_tac_toe", steps="300k", overrides={"algorithm": DualClipPPO})
    print(f"Score against random play: {sparring.match('tic_tac_toe', run, 'random').score:.3f}")
