from .balancing.knn_und import KNNUnd as KNNUnd
from .balancing.knn_und import KNNUndRandom as KNNUndRandom
from .balancing.random_under import RandomUnderSampler as RandomUnderSampler
from .catalog import make as make
from .errors import InputError as InputError
from .errors import RepsetWarning as RepsetWarning
from .sampler.base import Sampler as Sampler
from .sampler.chain import Chain as Chain
