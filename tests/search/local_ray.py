"""A real Ray cluster that talks to nothing but loopback."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from unittest import mock

_HEAD = """
import sys, ray
context = ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=10**8,
                   _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1], log_to_driver=False)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


@contextmanager
def cluster(home):
    """Yields its address. Processes that are started meanwhile get the environment that they need to join it."""
    # Without this file Ray asks the clouds' metadata services where it is, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    # Despite its name, the last of these keeps Ray on loopback on any system.
    environment = {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    # Ray's sockets need a short path.
    with (
        mock.patch.dict(os.environ, environment),
        tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as folder,
        subprocess.Popen([sys.executable, "-c", _HEAD, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as head,
    ):
        address = head.stdout.readline().decode().strip()
        assert address.startswith("127.0.0.1:")
        yield address
