import ctypes
import os

# Two test processes run side by side, so each keeps to one thread and never spins.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# The tests start thousands of tiny runs, which would spend half their time clearing huge pages.
PR_SET_THP_DISABLE = 41
ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)
