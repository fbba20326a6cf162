"""Steps per second against recurrent PPO, and time per step as experience grows. Needs sb3-contrib."""

import time

import torch
from sb3_contrib import RecurrentPPO

from benchmarks.harness import DATA, figure
from forehint.evaluate.learning import count_actions, run
from forehint.reinforce import SplitLearner
from forehint.scenarios.environments import read_pomdp

STEPS = 50_000
SEEDS = 5
PPO_STEPS = 512
GROWTH = (30_000, 70_000, 200_000, 700_000)
"""Stretches of one long run."""


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main():
    torch.set_num_threads(1)
    for name in ("cheese", "4x3", "loadunload", "tiger"):
        environment = read_pomdp(DATA / "pomdp" / f"{name}.pomdp")
        peer = RecurrentPPO("MlpLstmPolicy", environment, seed=0, device="cpu").learn(1)  # one round, to warm up
        theirs = PPO_STEPS / seconds(peer.learn, PPO_STEPS)
        agents = [SplitLearner(count_actions(environment), seed=seed) for seed in range(SEEDS + 1)]
        run(agents.pop(), environment, PPO_STEPS, 0)  # to warm up
        ours = SEEDS * STEPS / sum(seconds(run, agent, environment, STEPS, seed) for seed, agent in enumerate(agents))
        figure(f"{name}: steps per second", f"{ours:,.0f}", f"recurrent PPO {theirs:,.0f}; {ours / theirs:,.0f} times")

    environment = read_pomdp(DATA / "pomdp" / "4x3.pomdp")
    agent = SplitLearner(count_actions(environment))
    for steps in GROWTH:
        cost = seconds(run, agent, environment, steps, steps) / steps
        figure(f"4x3: µs per step, up to step {agent.steps:,}", f"{cost * 1e6:.1f}")


if __name__ == "__main__":
    main()
