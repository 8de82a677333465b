from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Barrier, Event

import pytest
import torch

from kcmc.training.threads import prefetched


@pytest.mark.parametrize("threads", [1, 3])
def test_only_the_threads_that_work_ahead_keep_to_one_core(threads):
    cores, together = torch.get_num_threads(), Barrier(threads, timeout=30)

    def own_cores(_):
        together.wait()
        return torch.get_num_threads()

    torch.set_num_threads(3)
    try:
        assert list(prefetched(own_cores, range(6), threads)) == [1] * 6
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(cores)


def test_results_keep_their_order_when_the_first_is_the_slowest():
    fourth_done = Event()

    def work(number):
        if number == 3:
            fourth_done.set()
        return number, number > 0 or fourth_done.wait(30)

    assert list(prefetched(work, range(9), 2)) == [(number, True) for number in range(9)]


def test_an_error_comes_in_its_turn_and_stops_the_work():
    items = count()
    results = prefetched(lambda number: 1 / (2 - number), items, 2)
    assert [next(results), next(results)] == [0.5, 1.0]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(items) == 6
