"""The method of SciPy's sparse matrices that `products.matmul` does not see."""

import scipy.sparse

from adbench.capture.library.products import matmul
from adbench.capture.registry import translates

translates(scipy.sparse.csr_array.dot)(matmul)
