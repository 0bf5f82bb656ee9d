"""Self-play PPO in one file, learning from both seats of make_batch: python examples/single_file_ppo.py [STEPS]"""

import sys

import torch
from torch import nn

import coin_envs

ID = "WhichCoin-v0"
GAMES, HORIZON, MINIBATCH = 1024, 16, 1024
LEARNING_RATE, LAMBDA, CLIP, ENTROPY, BARRIER = 3e-3, 0.8, 0.2, 0.005, 0.03


def run(network, observations, masks):
    """The log-probability of each action, and the value for the seat to act."""
    outputs = network(torch.as_tensor(observations))
    return outputs[:, :-1].masked_fill(~torch.as_tensor(masks), -30.0).log_softmax(1), outputs[:, -1]


class Player(coin_envs.Policy):
    """A Policy can be scored, be an opponent, give hints and be exploited."""

    def __init__(self, network):
        self.network = network

    @torch.no_grad()
    def decide(self, observations, action_masks, memory):
        return run(self.network, observations, action_masks)[0].exp().numpy(), memory


@torch.no_grad()
def collect(games, network):
    """Play both seats for HORIZON steps, and estimate each decision's advantage."""
    step, decisions, results = games.current(), [], []
    for _ in range(HORIZON):
        observations, masks = torch.as_tensor(step.observation), torch.as_tensor(step.action_mask)
        log_probabilities, values = run(network, observations, masks)
        totals = log_probabilities.exp().mul(masks).cumsum(1)
        actions = (totals > 0.9999 * torch.rand(GAMES, 1) * totals[:, -1:]).byte().argmax(1, keepdim=True)
        decisions.append((observations, masks, actions, log_probabilities.gather(1, actions)[:, 0], values))
        sides = torch.as_tensor(1 - 2 * step.seat)  # +1 for seat 0, -1 for seat 1
        step = games.step(actions[:, 0].numpy())
        goes_on = torch.as_tensor(~(step.terminated | step.truncated))
        results.append((sides, sides * values, torch.as_tensor(step.rewards[:, 0]), goes_on))

    # The game is zero-sum, so advantages are summed from seat 0's side, and then turned to the side of each actor.
    ahead = torch.as_tensor(1 - 2 * step.seat) * run(network, step.observation, step.action_mask)[1]
    advantage, advantages = 0, []
    for sides, values, rewards, goes_on in reversed(results):
        advantage = rewards + goes_on * (ahead + LAMBDA * advantage) - values
        advantages.insert(0, sides * advantage)
        ahead = values
    return *map(torch.cat, zip(*decisions, strict=True)), torch.cat(advantages)


def main(steps=8_000_000):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    games = coin_envs.make_batch(ID, GAMES)
    inputs, outputs = games.observation_space.shape[0], games.action_space.n + 1
    network = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, outputs))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    games.reset(seed=0)

    updates = max(1, steps // (GAMES * HORIZON))
    for update in range(updates):
        observations, masks, actions, old_log_probabilities, old_values, advantages = collect(games, network)
        returns = old_values + advantages  # Advantages are not rescaled, which would drown the pull below
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        # Early landings nearly all lose. Without this pull towards every legal action, the agent learns never to land.
        barrier = BARRIER * max(0, 1 - 3 * update / updates)
        for rows in torch.randperm(len(returns)).split(MINIBATCH):
            legal, gains = masks[rows], advantages[rows]
            log_probabilities, values = run(network, observations[rows], legal)
            ratios = (log_probabilities.gather(1, actions[rows])[:, 0] - old_log_probabilities[rows]).exp()
            objective = torch.min(ratios * gains, ratios.clamp(1 - CLIP, 1 + CLIP) * gains)
            pulls = barrier * legal / legal.sum(1, keepdim=True) - ENTROPY * log_probabilities.exp()
            optimiser.zero_grad()
            (0.5 * (values - returns[rows]) ** 2 - objective - (pulls * log_probabilities).sum(1)).mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()

    for opponent in ("random", "greedy"):
        result = coin_envs.evaluate(ID, Player(network), opponent, games=10_000)
        print(f"Against {opponent}: {result.score:.3f} ({result.low:.3f} to {result.high:.3f})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
