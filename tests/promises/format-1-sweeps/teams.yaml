game: soccer
steps: 16
network: {hidden: [4]}
ppo: {games: 2, length: 4}
evaluation: {games: 0}
