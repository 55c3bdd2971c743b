import os

# Two test processes run side by side, so each keeps to one thread and never spins.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
