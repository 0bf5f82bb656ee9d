"""Tunes PPO's learning rate and entropy bonus with Optuna, and prunes the trials that fall behind.

Usage: python examples/optuna_sweep.py [TRIALS] [STEPS]

It needs the extra `train`, and `pip install optuna`.
"""

import sys

import optuna

import coin_training


def objective(trial, steps):
    def report(point):
        trial.report(point.score, point.steps)
        return not trial.should_prune()  # False stops the run, which can still be resumed.

    overrides = {
        "learning_rate": trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
        "ent_coef": trial.suggest_float("ent_coef", 1e-3, 0.3, log=True),
        "total_steps": steps,
        "snapshot_every": steps // 4,
        "n_envs": 128,
        "batch_size": 512,
    }
    run = coin_training.train("which-coin-mini", overrides=overrides, callback=report, progress_bar=False)
    if not run.finished:
        raise optuna.TrialPruned
    trial.set_user_attr("folder", str(run.folder))
    return run.score


def main(trials=20, steps=200_000):
    sampler = optuna.samplers.TPESampler(seed=0)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(lambda trial: objective(trial, steps), n_trials=trials)

    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    print(f"{len(pruned)} of {trials} trials were pruned.")
    print(f"The best has {study.best_params}, and is in {study.best_trial.user_attrs['folder']}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
