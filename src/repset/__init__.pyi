from .errors import InputError as InputError
from .errors import RepsetWarning as RepsetWarning
