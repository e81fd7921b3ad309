"""Objects that are told how training goes, and may stop it, save it or change its pace.

Read in this order:

    base.py          the hooks, and the History that `fit` returns
    monitor.py       following one figure of the logs
    stopping.py      at a threshold, when progress ends, or at a NaN
    rates.py         changing the learning rate
    files.py         checkpoints, and a CSV file of the figures
    tensorboard.py   the figures, for TensorBoard to show
"""

from minigrad import _lazy

from .base import Callback as Callback
from .base import CallbackGroup as CallbackGroup
from .base import History as History
from .base import LambdaCallback as LambdaCallback
from .base import Logs as Logs
from .files import CSVLogger as CSVLogger
from .files import ModelCheckpoint as ModelCheckpoint
from .rates import LearningRateScheduler as LearningRateScheduler
from .rates import ReduceLROnPlateau as ReduceLROnPlateau
from .stopping import EarlyStopping as EarlyStopping
from .stopping import StopAtThreshold as StopAtThreshold
from .stopping import TerminateOnNaN as TerminateOnNaN
from .tensorboard import TensorBoard as TensorBoard

__getattr__ = _lazy(__name__)  # Recorder, which is in drawing/pages/
