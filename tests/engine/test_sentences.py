import pytest

from gate.report.statistics import assurance, gain_sentence, method_rows
from gate.stats.summary import Sample, summarise


def stats(better, worse, ties, source="screen", repeats=1, **fields):
    scores = [(0, 1)] * better + [(1, 0)] * worse + [(1, 1)] * ties
    tasks = [
        Sample(str(n), [b] * repeats, [h] * repeats, **fields) for n, (b, h) in enumerate(scores)
    ]
    return summarise(tasks, source)


def test_five_repeats_of_three_tasks_are_three_units_and_no_gain():
    three = stats(3, 0, 0, "fresh", repeats=5)
    assert (three.units, three.p_value, three.gain) == (3, 0.25, False)
    assert assurance(three) == "3 tasks cannot prove an overall change; that takes at least 6."


def test_a_suite_that_ties_says_so_and_what_would_help():
    assert assurance(stats(1, 0, 39)) == (
        "Only 1 of 40 tasks differed, too few to prove a gain (add tasks that base fails); "
        "an overall drop of more than 6 points is ruled out."
    )


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        (stats(3, 3, 20), "not evidence of no change"),
        (stats(5, 5, 40), "An overall drop of more than 14 points is ruled out."),
        (stats(5, 5, 40, "history"), "ruled out, judged against base's history."),
        (stats(12, 0, 20), "An overall drop is ruled out."),
    ],
)
def test_a_green_says_what_it_rules_out(figures, words):
    assert words in assurance(figures)


@pytest.mark.parametrize(
    ("figures", "start"),
    [
        (
            stats(1, 0, 7),
            "Pass rate rose 12.5 points, 7/8 to 8/8 (95% interval: -23 to +43 points)",
        ),
        (stats(0, 2, 6, "history"), "Pass rate fell 25 points, 8/8 in base's history to 6/8"),
        (stats(0, 0, 8), "Pass rate stayed at 8/8"),
        (stats(8, 0, 2, "fresh", set="sql"), "Pass rate on the sql set rose 80 points"),
    ],
)
def test_a_change_is_given_with_its_size(figures, start):
    assert gain_sentence(figures).startswith(start)


def test_the_folded_rows_give_both_tests_and_the_ceiling():
    rows = dict(method_rows(stats(1, 0, 7)))
    assert rows["Head pass rate"] == "100.0% (95% Wilson interval: 68% to 100%), at the ceiling"
    assert rows["Unpaired z-test, for reference"] == "p = 0.302"
    assert rows["Reading"] == "powerless: the smallest possible p-value is 1"
