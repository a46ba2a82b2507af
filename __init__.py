"""Price-aware session recommendations."""

import os

# ONNX Runtime otherwise keeps a device id and reports to Microsoft. It reads this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
