# SPDX-License-Identifier: GPL-2.0-only
"""The judge's rules, on made-up logs and paths. Times are in milliseconds."""

import unittest
from collections import Counter

from judge import table
from judge.cases import CASES, Case
from judge.clients import Sent
from judge.processes import Failure
from judge.score import Piece, advised_pids, pieces, take_request
from judge.trial import Judged, check_planting, other_faults
from judge.truth import EDGE_NS, Truth

MS = 1_000_000
ORIGIN = 1_700_000_000_000 * MS
SERVER, UPSTREAM, CLIENT = 10, 20, 30


def work(key, tid, kind, start, end, pid=SERVER):
    """Logged so that exactly start to end is left once the edges are trimmed."""
    return (f"work {key} {pid} {tid} {kind} "
            f"{ORIGIN + start * MS - EDGE_NS} {ORIGIN + end * MS + EDGE_NS}\n")


def turn(key, kind, asked, got, released, slots=1, resource="pool"):
    asked = 0 if asked is None else ORIGIN + asked * MS - EDGE_NS
    return (f"turn {key} {resource} {kind} {slots} {asked} "
            f"{ORIGIN + got * MS} {ORIGIN + released * MS}\n")


def segment(start, end, tid, state, queued=False, pid=SERVER):
    return {"start_ns": start * MS, "end_ns": end * MS, "pid": pid, "tid": tid, "state": state,
            "queued": queued}


def score(log, *segments, sent=0):
    spans = Truth(log).planted("r", ORIGIN + sent * MS - EDGE_NS)
    totals = Counter()
    for piece in pieces(spans, list(segments), ORIGIN, {SERVER, UPSTREAM}):
        totals[piece.verdict] += piece.ns
    return {verdict: ns / MS for verdict, ns in totals.items()}


class OwnWork(unittest.TestCase):
    SLEEP = work("r", 11, "sleep", 10, 50) + work("other", 12, "sleep", 0, 90)

    def test_only_the_planted_time_is_judged(self):
        self.assertEqual({"right": 40}, score(
            self.SLEEP, segment(0, 10, 99, "disk"), segment(10, 60, 11, "timer")))

    def test_each_mistake_is_wrong(self):
        for mistake in (segment(0, 60, 12, "timer"), segment(0, 60, 11, "running"),
                        segment(0, 60, 11, "network"), segment(0, 60, 11, "timer", queued=True),
                        segment(0, 60, 11, "timer", pid=UPSTREAM), segment(0, 60, 12, "runnable"),
                        segment(0, 60, CLIENT, "blocked", pid=CLIENT)):
            with self.subTest(mistake):
                self.assertEqual({"wrong": 40}, score(self.SLEEP, mistake))

    def test_blaming_nobody_is_unknown(self):
        self.assertEqual({"unknown": 40}, score(
            self.SLEEP, segment(0, 30, 11, "blocked"), segment(30, 60, 11, "unknown")))

    def test_the_true_thread_may_wait_for_a_cpu(self):
        self.assertEqual({"right": 30, "wrong": 10}, score(
            work("r", 11, "cpu", 10, 50), segment(10, 20, 11, "running"),
            segment(20, 40, 11, "runnable"), segment(40, 50, 11, "timer")))

    def test_without_a_thread_any_of_the_process_will_do(self):
        self.assertEqual({"right": 20, "wrong": 20}, score(
            work("r", 0, "sleep", 10, 50), segment(10, 30, 17, "timer"),
            segment(30, 50, 21, "timer", pid=UPSTREAM)))

    def test_time_that_the_path_leaves_out_is_wrong(self):
        self.assertEqual({"wrong": 40}, score(self.SLEEP))
        self.assertEqual({"right": 15, "wrong": 25}, score(
            self.SLEEP, segment(20, 30, 11, "timer"), segment(40, 45, 11, "timer")))

    def test_overlapping_segments_count_once(self):
        self.assertEqual({"right": 40}, score(
            self.SLEEP, segment(0, 40, 11, "timer"), segment(20, 60, 11, "timer")))


class Waiting(unittest.TestCase):
    @staticmethod
    def behind(kind, asked=10):
        return (work("a", 21, "sleep", 0, 30, pid=UPSTREAM) + turn("a", kind, 0, 0, 30)
                + turn("r", kind, asked, 30, 40))

    def test_a_queue_must_be_called_one(self):
        for queued, verdict in (True, "right"), (False, "wrong"):
            self.assertEqual({verdict: 20}, score(
                self.behind("queue"), segment(0, 40, 21, "timer", queued, UPSTREAM)))

    def test_a_lock_may_be_called_a_queue_or_not(self):
        for queued in True, False:
            self.assertEqual({"right": 20}, score(
                self.behind("lock"), segment(0, 40, 21, "timer", queued, UPSTREAM)))

    def test_a_wait_that_the_server_cannot_see_begins_with_the_sending(self):
        self.assertEqual({"wrong": 5}, score(self.behind("queue", asked=None), sent=25))

    def test_only_work_done_while_holding_that_resource_counts(self):
        log = (work("a", 12, "sleep", 0, 30) + turn("a", "lock", 0, 20, 30)
               + work("b", 13, "sleep", 0, 30) + turn("b", "lock", 0, 0, 30, resource="other")
               + turn("r", "lock", 10, 30, 40))
        self.assertEqual({"right": 10}, score(log, segment(0, 30, 12, "timer")))
        self.assertEqual({"wrong": 10}, score(log, segment(0, 30, 13, "timer")))

    def test_in_a_pool_any_busy_worker_is_right_and_gaps_are_not_judged(self):
        log = (work("a", 11, "sleep", 0, 30) + turn("a", "queue", 0, 0, 30, slots=2)
               + work("b", 12, "cpu", 15, 50) + turn("b", "queue", 0, 15, 50, slots=2)
               + turn("r", "queue", 10, 30, 40, slots=2))
        self.assertEqual({"right": 15}, score(log, segment(0, 30, 11, "timer", True)))
        self.assertEqual({"right": 15}, score(log, segment(0, 30, 12, "running", True)))
        self.assertEqual({"wrong": 15}, score(log, segment(0, 30, 12, "timer", True)))


class Matching(unittest.TestCase):
    def test_by_port_and_time_and_only_once(self):
        listed = [{"id": n, "peer": f"127.0.0.1:{port}", "start_ns": start, "end_ns": end}
                  for n, (port, start, end) in enumerate(
                      [(15000, 0, 20), (5000, 0, 41), (5000, 0, 21), (5000, 90, 99)])]
        self.assertEqual(2, take_request(listed, 5000, 5, 20)["id"])
        self.assertEqual(1, take_request(listed, 5000, 5, 20)["id"])
        self.assertIsNone(take_request(listed, 5000, 5, 20))


class Limits(unittest.TestCase):
    PLAIN = Case("plain", [], None, [])
    EXCUSED = Case("excused", [], None, [], in_memory=True)

    @staticmethod
    def results(right, unknown, wrong, length=1000):
        shares = zip((right, unknown, wrong), table.VERDICTS)
        return [Judged(Sent("r", 1, 0, 1000), {"start_ns": 0, "end_ns": length},
                       [Piece(ns, verdict, None, None) for ns, verdict in shares])]

    def test_shares(self):
        self.assertEqual([], table.shortfalls(self.PLAIN, self.results(900, 80, 20)))
        self.assertEqual(["wrong"], table.shortfalls(self.PLAIN, self.results(979, 0, 21)))
        self.assertEqual(["right"], table.shortfalls(self.PLAIN, self.results(899, 101, 0)))
        self.assertEqual([], table.shortfalls(self.EXCUSED, self.results(0, 980, 20)))
        self.assertEqual(["wrong"], table.shortfalls(self.EXCUSED, self.results(0, 979, 21)))

    def test_clock(self):
        for length, missed in (950, []), (1050, []), (949, ["clock"]), (1051, ["clock"]):
            self.assertEqual(missed, table.shortfalls(self.PLAIN, self.results(1, 0, 0, length)))

    def test_advice_may_name_only_a_client_that_had_just_connected(self):
        text = "The path leaves the recording for 3 ms: to follow it, add -p 30 to record."
        self.assertEqual({30, 31}, advised_pids(text.replace("30", "30,31")))
        self.assertEqual([], other_faults(self.PLAIN, Sent("r", 1, 0, 1, 30), {}, text))
        self.assertEqual(["needless advice"],
                         other_faults(self.PLAIN, Sent("r", 1, 0, 1), {}, text))

    def test_round_trips(self):
        case = Case("queries", [], None, [], round_trips=30)
        for count, faults in (29, 1), (30, 0), (34, 0), (60, 1):
            path = {"round_trips": [{"count": 1}, {"count": count}]}
            self.assertEqual(faults, len(other_faults(case, Sent("r", 1, 0, 1), path, "")))

    def test_a_case_about_waiting_in_which_nothing_waited_is_void(self):
        spans = Truth(work("r", 11, "sleep", 0, 10)).planted("r", 0)
        check_planting(self.PLAIN, spans)
        self.assertRaises(Failure, check_planting, self.PLAIN, [])
        self.assertRaises(Failure, check_planting, Case("w", [], None, [], waits=True), spans)

    def test_cases_have_names_of_their_own(self):
        self.assertEqual(len(CASES), len({case.name for case in CASES}))


if __name__ == "__main__":
    unittest.main()
