"""Self-play PPO in one file, learning from both seats of make_batch: python examples/single_file_ppo.py [STEPS]"""

import sys

import torch
from torch import nn

import coin_envs

ID = "WhichCoin-v0"
GAMES = 1024
HORIZON = 16
MINIBATCH = 1024
LEARNING_RATE = 3e-3
LAMBDA = 0.8
CLIP = 0.2
ENTROPY = 0.005
BARRIER = 0.03


def run(network, observations, masks):
    """Return the log-probability of each action, and the value for the seat to act."""
    outputs = network(torch.as_tensor(observations))
    return outputs[:, :-1].masked_fill(~torch.as_tensor(masks), -30.0).log_softmax(1), outputs[:, -1]


class Player(coin_envs.Policy):
    """Wraps the network as a Policy, which every tool accepts: as an opponent, for evaluation and for hints."""

    def __init__(self, network):
        self.network = network

    @torch.no_grad()
    def decide(self, observations, action_masks, memory):
        return run(self.network, observations, action_masks)[0].exp().numpy(), memory


@torch.no_grad()
def collect(games, network):
    """Play both seats for HORIZON steps, and estimate each decision's advantage with GAE."""
    step = games.current()
    decisions = []
    results = []
    for _ in range(HORIZON):
        observations = torch.as_tensor(step.observation)
        masks = torch.as_tensor(step.action_mask)
        log_probabilities, values = run(network, observations, masks)
        totals = log_probabilities.exp().mul(masks).cumsum(1)
        actions = (totals > 0.9999 * torch.rand(GAMES, 1) * totals[:, -1:]).byte().argmax(1, keepdim=True)
        decisions.append((observations, masks, actions, log_probabilities.gather(1, actions)[:, 0], values))
        sides = torch.as_tensor(1 - 2 * step.seat)  # +1 for seat 0, -1 for seat 1
        step = games.step(actions[:, 0].numpy())
        not_done = torch.as_tensor(~step.terminated)
        results.append((sides, sides * values, torch.as_tensor(step.rewards[:, 0]), not_done))

    # The game is zero-sum, so advantages are accumulated for seat 0, and then negated for seat 1's decisions.
    next_values = torch.as_tensor(1 - 2 * step.seat) * run(network, step.observation, step.action_mask)[1]
    advantage = 0
    advantages = []
    for sides, values, rewards, not_done in reversed(results):
        advantage = rewards + not_done * (next_values + LAMBDA * advantage) - values
        advantages.insert(0, sides * advantage)
        next_values = values
    return *map(torch.cat, zip(*decisions, strict=True)), torch.cat(advantages)


def main(steps=8_000_000):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    games = coin_envs.make_batch(ID, GAMES)
    inputs = games.observation_space.shape[0]
    outputs = games.action_space.n + 1
    network = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, outputs))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    games.reset(seed=0)

    updates = max(1, steps // (GAMES * HORIZON))
    for update in range(updates):
        observations, masks, actions, old_log_probabilities, old_values, advantages = collect(games, network)
        # Advantages are not normalised, since that would make them outweigh the barrier term below.
        returns = old_values + advantages
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        # Nearly all landings lose early in training, so the agent would learn never to land. A log-barrier term, which
        # fades out over the first third of training, keeps some probability on every legal action.
        barrier = BARRIER * max(0, 1 - 3 * update / updates)
        for rows in torch.randperm(len(returns)).split(MINIBATCH):
            legal = masks[rows]
            batch_advantages = advantages[rows]
            log_probabilities, values = run(network, observations[rows], legal)
            ratios = (log_probabilities.gather(1, actions[rows])[:, 0] - old_log_probabilities[rows]).exp()
            objective = torch.min(ratios * batch_advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * batch_advantages)
            regularisers = barrier * legal / legal.sum(1, keepdim=True) - ENTROPY * log_probabilities.exp()
            optimiser.zero_grad()
            bonus = (regularisers * log_probabilities).sum(1)
            (0.5 * (values - returns[rows]) ** 2 - objective - bonus).mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()

    for opponent in ("random", "greedy"):
        result = coin_envs.evaluate(ID, Player(network), opponent, games=10_000)
        print(f"Against {opponent}: {result.score:.3f} ({result.low:.3f} to {result.high:.3f})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
