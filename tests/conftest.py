import os

# The official package, which many tests compare with, reports its use unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
