"""What one request may ask of the service. docs/http.md states each of these."""

BODY_BYTES = 16 << 20
POINTS = 100
NAMES = 32  # of backends, or of operators
ENTRIES = 1000  # of `data`, `sizes` or `grid`
KEPT_NUMBERS = 1000  # of `x0`, or of `points`, for the history to keep that field
SWEEP_CELLS = 64
THREADS = 256
STEP_SECONDS = 3600  # the largest `timeout`
WAIT_SECONDS = 86_400
PAGE_ROWS = 1000
QUEUE = 64
INTEGER = 2**53 - 1  # the largest that every JSON library holds exactly

# Reading a request, building its problem and calling that once in NumPy, before the request is accepted.
CHECK_SECONDS = 60

# A run that says nothing for this long is stuck in its own function, and would block the queue for ever.
SILENT_SECONDS = 2 * STEP_SECONDS
# The process that runs jobs is replaced once a job leaves it larger than this.
RUNNER_BYTES = 2 << 30
