import os
import sys

from benchmarks.worker_rig import Deployment
from tests import launcher


class ForkedDeployment(Deployment):
    """Its workers and commands come from the launcher, unless a worker is started with `fresh=True`."""

    def __init__(self, launcher_address, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self._address = launcher_address
        self.program = [sys.executable, "-I", "-S", launcher.__file__, "call", launcher_address]

    def start(self, prelude="", fresh=False, **settings):
        self.run_python = Deployment.run_python if fresh else self._fork
        return super().start(prelude, **settings)

    def _fork(self, program, environment, log):
        with open(os.devnull) as nothing:  # noqa: PTH123
            return launcher.Forked(self._address, program, (), environment, [f.fileno() for f in (nothing, log, log)])
