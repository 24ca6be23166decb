"""The one parallel map, and the detectors' ``n_jobs``."""

import os
from contextlib import closing
from itertools import count, islice
from multiprocessing import active_children

import pytest

import graphad
from graphad.support.parallel import ProcessPool, ThreadPool, Workers
from helpers import assert_identical, planted


def scaled(factor, number):
    if number == 13 and factor < 0:
        os._exit(1)
    return factor * number


@pytest.mark.parametrize("make", [lambda: ThreadPool(3), lambda: ProcessPool(3, 2, fork=True)])
def test_a_map_keeps_the_order_and_reads_only_a_little_ahead(make):
    numbers = count()
    with closing(make()) as pool:
        assert list(islice(pool.map(scaled, numbers), 40)) == list(range(0, 120, 3))
        assert next(numbers) <= 40 + pool.capacity


def test_no_more_workers_start_than_there_are_items_for():
    others = set(active_children())
    with closing(ProcessPool(3, 4, fork=True)) as pool:
        first = pool.map(scaled, range(2))
        assert (next(first), len(set(active_children()) - others)) == (0, 2)
        assert list(pool.map(scaled, range(9))) == list(range(0, 27, 3))
        assert (list(first), len(set(active_children()) - others)) == ([3], 4)


def test_a_dead_worker_is_an_error_unless_the_item_is_rescued():
    with closing(ProcessPool(-1, 2, fork=True)) as pool:
        assert list(pool.map(scaled, range(20), rescue=lambda n: -n)) == list(range(0, -20, -1))
        with pytest.raises(graphad.GraphadError, match="worker process died"):
            list(pool.map(scaled, range(20)))


@pytest.mark.parametrize(("n_jobs", "stays_here"), [(1, True), (2, False)])
def test_n_jobs_says_where_work_is_done(n_jobs, stays_here):
    processes = set(Workers(n_jobs).map(lambda _: os.getpid(), range(8), n_records=10**6))
    assert (os.getpid() in processes) == stays_here


def test_n_jobs_changes_no_score(monkeypatch):
    monkeypatch.setattr("graphad.support.parallel._FEWEST_RECORDS_TO_SHARE", 0)
    monkeypatch.setattr("graphad.model.adapter.CHUNK_RECORDS", 16)
    train, new, _ = planted("graph")
    one, two = (graphad.GraphDetector(n_jobs=n).fit(train).anomaly_score(new) for n in (1, 2))
    assert_identical(two, one)
