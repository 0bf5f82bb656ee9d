"""Masked PPO in one file, on gym.make_vec with same-step reset: python examples/single_file_ppo.py [STEPS]"""

import sys

import gymnasium as gym
import torch
from torch import nn

import coin_envs

ID, OPPONENT = "WhichCoin-v0", "random"
ENVS, HORIZON, EPOCHS, MINIBATCH = 512, 16, 2, 1024
LAMBDA, CLIP, ENTROPY = 0.9, 0.2, 0.02


def main(steps: int = 1_000_000) -> None:
    torch.manual_seed(0)
    envs = gym.make_vec(ID, ENVS, opponent=OPPONENT, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP)
    inputs, actions = envs.single_observation_space.shape[0], int(envs.single_action_space.n)
    network = nn.Sequential(
        nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, actions + 1)
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=2e-3)

    def run(observation, mask):
        outputs = network(torch.as_tensor(observation))
        logits = outputs[..., :-1].masked_fill(torch.as_tensor(mask) == 0, -1e9)
        return torch.distributions.Categorical(logits=logits, validate_args=False), outputs[..., -1]

    observation, info = envs.reset(seed=0)
    for _ in range(max(1, steps // (ENVS * HORIZON))):
        rollout = []
        with torch.no_grad():
            for _ in range(HORIZON):
                policy, value = run(observation, info["action_mask"])
                action = policy.sample()
                step = [observation, info["action_mask"], action, policy.log_prob(action), value]
                # With same-step reset, the observation and mask after a game's end are already the next game's.
                observation, reward, terminated, truncated, info = envs.step(action.numpy())
                rollout.append([torch.as_tensor(part) for part in (*step, reward, ~(terminated | truncated))])
            ahead, advantage, advantages = run(observation, info["action_mask"])[1], 0, []
            # A game that is truncated at max_turns is over, with reward 0, so nothing is bootstrapped there.
            for *_, value, reward, goes_on in reversed(rollout):
                advantage = reward + goes_on * (ahead + LAMBDA * advantage) - value
                advantages.insert(0, advantage)
                ahead = value

        seen, masks, taken, old_log_probabilitys, values, _, _ = map(torch.cat, zip(*rollout, strict=True))
        gains = torch.cat(advantages)
        returns, gains = values + gains, (gains - gains.mean()) / (gains.std() + 1e-8)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(gains)).split(MINIBATCH):
                policy, value = run(seen[rows], masks[rows])
                ratio = (policy.log_prob(taken[rows]) - old_log_probabilitys[rows]).exp()
                objective = torch.min(ratio * gains[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * gains[rows])
                optimiser.zero_grad()
                (0.5 * (value - returns[rows]) ** 2 - objective - ENTROPY * policy.entropy()).mean().backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimiser.step()

    def agent(observation, mask):  # Any such function can be evaluated, or be an opponent
        return int(run(observation, mask)[0].sample())

    result = coin_envs.evaluate(ID, agent, OPPONENT, games=400)
    print(f"Against {OPPONENT}: {result.score:.3f} ({result.low:.3f} to {result.high:.3f})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
