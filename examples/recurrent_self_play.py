"""An agent with a memory, by self-play: python examples/recurrent_self_play.py [STEPS]

Which Coin's `present` observation shows only what is in sight now, so the agent must remember the coins that it saw.
"""

import sys

import coin_envs
import coin_training

ID = "WhichCoin-v0"


def main(steps: int = 4_000_000) -> None:
    pool = coin_envs.OpponentPool(["random", "greedy"], max_size=5)
    env = coin_training.make_vec_env(ID, n_envs=256, seed=0, opponent=pool, observation="present")
    model = coin_training.MaskableRecurrentPPO(
        "MlpLstmPolicy",
        env,
        learning_rate=lambda remaining: 3e-3 * remaining,
        n_steps=32,
        batch_size=1024,
        n_epochs=2,
        gae_lambda=0.8,
        ent_coef=0.02,
        policy_kwargs={"lstm_hidden_size": 96, "net_arch": [96]},
        seed=0,
    )
    model.learn(steps, callback=coin_training.SelfPlayCallback(pool, every=max(1, steps // 20)))

    path = coin_training.save_agent(model, "recurrent.onnx", ID)  # It plays without torch, memory and all
    for opponent in ("random", "greedy"):
        result = coin_envs.evaluate(ID, path, opponent, games=4000)
        print(f"Against {opponent}: {result.score:.3f} ({result.low:.3f} to {result.high:.3f})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
