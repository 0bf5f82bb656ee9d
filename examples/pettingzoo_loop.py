"""A PettingZoo loop, with the champion in one seat and random play in the other: python examples/pettingzoo_loop.py"""

import coin_envs

ID = "TacticalGame6x6-v0"


def main() -> None:
    env = coin_envs.aec_env(ID, render_mode="ansi")
    players = {
        "player_0": coin_envs.load_agent("champion", ID, seed=0),
        "player_1": coin_envs.load_agent("random", ID, seed=1),
    }
    env.reset(seed=0)
    for name in env.agent_iter():  # A seat may act several times in a row.
        seen, reward, terminated, truncated, info = env.last()
        if terminated or truncated:
            print(env.render(), f"{name}: {info['outcome']} ({info['reason']}), reward {reward:+.0f}\n", sep="\n")
            env.step(None)
        else:
            action, _ = players[name].predict(seen["observation"], action_masks=seen["action_mask"])
            env.step(action)


if __name__ == "__main__":
    main()
