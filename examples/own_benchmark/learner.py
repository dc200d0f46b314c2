"""An algorithm of your own: independent Q-learning. In this folder, try

rubi bench learner.py:independent_q --tasks roads.py:Roads --rewards local toll.py:Toll --steps 1000 --out results
"""

import numpy as np


def independent_q(make_env, seed, steps, rate=0.1, discount=0.9):
    env, rng = make_env(), np.random.default_rng(seed)
    values = {}

    def row(agent, observation):
        key = agent, np.asarray(observation).tobytes()
        if key not in values:
            values[key] = np.zeros(env.action_space(agent).n)
        return values[key]

    def policy(observations):
        return {agent: int(row(agent, seen).argmax()) for agent, seen in observations.items()}

    yield policy  # It reads the values as they change, so the learning curve follows them.
    observations, _ = env.reset(seed=seed)
    for step in range(steps):
        exploring = 0.3 * (1 - step / steps)
        actions = policy({agent: observations[agent] for agent in env.agents})
        for agent in actions:
            if rng.random() < exploring:
                actions[agent] = int(rng.integers(env.action_space(agent).n))
        following, rewards, terminated, _, _ = env.step(actions)
        errors = []
        for agent, action in actions.items():
            future = 0 if terminated[agent] else discount * row(agent, following[agent]).max()
            errors.append(rewards[agent] + future - row(agent, observations[agent])[action])
            row(agent, observations[agent])[action] += rate * errors[-1]
        make_env.log(td_error=np.abs(errors).mean())
        observations = following if env.agents else env.reset()[0]
