import subprocess
import sys


def test_onnx_runtime_is_told_to_send_nothing_before_it_loads():
    program = "import os, sys, streamstylo; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    command = ["env", "-u", "ORT_DISABLE_TELEMETRY", sys.executable, "-c", program]
    assert subprocess.check_output(command) == b"1 False\n"
