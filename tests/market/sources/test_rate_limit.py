import numpy as np

from market.sources.rate_limit import RateLimiter


class Clock:
    time = 0.0

    def sleep(self, seconds):
        self.time += seconds


def paced(limit, seconds, pauses):
    clock, times = Clock(), []
    pacer = RateLimiter(limit, seconds, now=lambda: clock.time, sleep=clock.sleep)
    for pause in pauses:
        clock.sleep(pause)
        pacer.wait()
        times.append(clock.time)
    return np.array(times)


def test_a_burst_waits_no_longer_than_the_limit_forces():
    assert paced(3, 60, [0] * 7).tolist() == [0, 0, 0, 60, 60, 60, 120]


def test_a_late_waking_is_not_made_up_for():
    clock = Clock()
    pacer = RateLimiter(1, 1, now=lambda: clock.time, sleep=lambda seconds: clock.sleep(seconds + 5))
    for _ in range(3):
        pacer.wait()
    assert clock.time == 12


def test_no_window_holds_more_than_the_limit():
    times = paced(10, 5, np.random.default_rng(0).exponential(0.4, 500))
    assert (times[10:] - times[:-10]).min() > 5 - 1e-9
