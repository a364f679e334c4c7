"""A fake clock that is also an executor, so that runs take fake time and a scenario plays out at
once.
"""

from concurrent.futures import Executor, Future
from datetime import timedelta

from cronfp import FakeClock


class Stage(FakeClock, Executor):
    """`cues` are `(time, function)` pairs, each called once when the clock gets there."""

    def __init__(self, start, durations=None, cues=()):
        super().__init__(start)
        self.durations = durations or {}
        self.cues = list(cues)
        self.launched = []

    def action(self, due):
        self.launched.append((due.dag.name, due.time))
        self.length = self.durations.get(due.dag.name, timedelta(0))

    def submit(self, task, *args):
        future = Future()
        outcome = task(*args)

        def finish():
            if not future.cancelled():
                future.set_result(outcome)

        if self.length:
            self.cues.append((self.now() + self.length, finish))
        else:
            finish()
        return future

    def sleep_until(self, when, wake=None):
        if wake and wake.is_set():
            return
        when = min([when, *(time for time, _ in self.cues)])
        super().sleep_until(when)
        due = [cue for cue in self.cues if cue[0] <= when]
        self.cues = [cue for cue in self.cues if cue[0] > when]
        for _, function in due:
            function()
