"""The array types that kernels take. Each has a fixed dtype, since another dtype triggers another compilation."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.int32]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
