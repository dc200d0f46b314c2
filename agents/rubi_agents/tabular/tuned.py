"""The settings for each learner and reward, as scripts/tune_tabular.py chose them."""

from rubi_agents.tabular.learning import Settings

TUNED = {
    ("profit-sharing", "history"): Settings(0.0001),
    ("profit-sharing", "designer"): Settings(0.0001),
    ("profit-sharing", "counterfactual"): Settings(0.001),
    ("profit-sharing", "difference"): Settings(1e-05),
    ("profit-sharing", "team"): Settings(1e-05),
    ("profit-sharing", "local"): Settings(1e-07),
    ("q-learning", "history"): Settings(0.0, 0.1, 0.8, 0.08),
    ("q-learning", "designer"): Settings(1.0, 0.1, 0.8, 0.03),
    ("q-learning", "counterfactual"): Settings(1.0, 0.1, 0.8, 0.2),
    ("q-learning", "difference"): Settings(0.0, 0.1, 0.9, 0.2),
    ("q-learning", "team"): Settings(1.0, 0.1, 0.8, 0.2),
    ("q-learning", "local"): Settings(1.0, 0.1, 0.8, 0.2),
}

GENERAL = Settings(0.0, 0.03, 0.95, 1.0, 0.9)
"""Q-learning's for any other environment and every reward. The temperature is in standard deviations of the returns."""
