"""The method of SciPy's sparse matrices that `products.matmul` does not see."""

import scipy.sparse

from adbench.frontends.numpy.library.products import matmul
from adbench.frontends.numpy.registry import translates

translates(scipy.sparse.csr_array.dot)(matmul)
