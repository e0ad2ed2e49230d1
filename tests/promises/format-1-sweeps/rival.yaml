game: kuhn_poker
steps: 32
network: {hidden: [4]}
ppo: {games: 4, length: 4}
evaluation: {games: 0}
opponents: {fixed: {rival.safetensors: 0.5}}
sweep:
  ppo.epochs: [1, 2]
