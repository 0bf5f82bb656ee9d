# The public names. Type checkers read this file, and lazy_loader imports each name from it on first use.

from .learners.base import Context as Context
from .learners.base import Learner as Learner
from .learners.best_response import train_response as train_response
from .learners.network import Network as Network
from .learners.ppo.learner import PPOLearner as PPOLearner
from .learners.ppo.loss import Minibatch as Minibatch
from .learners.ppo.loss import ppo_loss as ppo_loss
from .learners.ppo.rollout import Rollout as Rollout
from .runs.best_response import exploit as exploit
from .runs.seeds import resume_seeds as resume_seeds
from .runs.seeds import train_seeds as train_seeds
from .runs.single import Run as Run
from .runs.single import resume as resume
from .runs.single import train as train
from .sb3.recurrent_policy import MaskableLstmPolicy as MaskableLstmPolicy
from .sb3.recurrent_ppo import MaskableRecurrentPPO as MaskableRecurrentPPO
from .sb3.saving import save_agent as save_agent
from .sb3.self_play import SelfPlayCallback as SelfPlayCallback
from .sb3.vec_env import make_vec_env as make_vec_env
