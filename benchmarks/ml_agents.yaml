# Both trainers read this. What it leaves out has ML-Agents' default: two layers of 128 units, a learning rate
# of 0.0003, and three epochs over 10,240 steps in batches of 1,024.
behaviors:
  Tug:
    trainer_type: ppo
    max_steps: 80000
    hyperparameters: {learning_rate_schedule: constant}
    self_play: {}
