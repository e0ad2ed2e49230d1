"""RLlib and Stable-Baselines3 have other names for PPO's settings. An unknown key gets ours as a hint."""

_OURS = {
    "ppo.discount": ("gamma",),
    "ppo.gae_lambda": ("lambda", "lambda_"),
    "ppo.learning_rate": ("lr", "lr_schedule"),
    "ppo.clip": ("clip_param", "clip_range"),
    "ppo.entropy": ("entropy_coeff", "entropy_coeff_schedule", "ent_coef"),
    "ppo.value_weight": ("vf_loss_coeff", "vf_coef"),
    "ppo.value_clip": ("clip_range_vf",),
    "ppo.value_clip, which limits the value's change and not its loss": ("vf_clip_param",),
    "ppo.kl": ("kl_coeff", "use_kl_loss"),
    "ppo.kl_target, which adapts a penalty and does not stop an update early": ("target_kl",),
    "ppo.epochs": ("num_sgd_iter", "num_epochs", "n_epochs"),
    "ppo.minibatch": ("sgd_minibatch_size", "minibatch_size", "batch_size"),
    "ppo.length": ("rollout_fragment_length", "n_steps"),
    "ppo.games": ("num_envs_per_env_runner", "num_envs_per_worker", "n_envs"),
    "ppo.games times ppo.length": ("train_batch_size", "train_batch_size_per_learner"),
    "ppo.max_gradient_norm": ("grad_clip", "max_grad_norm"),
    "ppo.normalise_advantages": ("normalize_advantage",),
    "network.hidden": ("fcnet_hiddens", "net_arch"),
    "network.critic, which is `shared` or `separate`": ("vf_share_layers",),
    "steps": ("total_timesteps",),
}
OTHER_NAMES = {theirs: ours for ours, names in _OURS.items() for theirs in names}
