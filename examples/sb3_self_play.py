"""Your own self-play loop with stock MaskablePPO: python examples/sb3_self_play.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO

import coin_envs
import coin_training

ID = "WhichCoin-v0"


def main(steps: int = 1_000_000) -> None:
    pool = coin_envs.OpponentPool(["random", "greedy"], max_size=20)
    # This is one vector env that steps all its games at once. With envs from gym.make, wrap each one in
    # coin_envs.SelfPlay(env, pool) instead.
    env = coin_training.make_vec_env(ID, n_envs=256, seed=0, opponent=pool)
    model = MaskablePPO(
        "MlpPolicy", env, n_steps=32, batch_size=1024, n_epochs=3, learning_rate=2e-3, ent_coef=0.02, seed=0
    )
    model.learn(steps, callback=coin_training.SelfPlayCallback(pool, every=max(1, steps // 10)))

    path = coin_training.save_agent(model, "my-agent.safetensors", ID)
    for opponent in ("random", "greedy"):
        result = coin_envs.evaluate(ID, path, opponent, games=4000)
        print(f"Against {opponent}: {result.score:.3f} ({result.low:.3f} to {result.high:.3f})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
