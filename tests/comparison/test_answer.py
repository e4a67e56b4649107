from adbench.backends.remote import Preparation
from adbench.comparison.answer import answer
from adbench.comparison.rows import Row
from adbench.timing import estimates
from adbench.verdicts.candidate import Judgement


def row(label, microseconds=None, prepare=1.0, verdict="correct", **judged):
    made = Row(label, label, "gradient", None, judgement=Judgement(verdict, **judged))
    made.preparation = Preparation(prepare, 0.0, 0, "", 1.0, False)
    made.time = microseconds and estimates.Interval(*[microseconds * 1e-6] * 3)
    return made


def say(*rows, calls=None):
    timed = {each.label: each for each in rows if each.time}

    def tied(one, other):
        return 0.95 < one.cost(calls) / other.cost(calls) < 1.05

    costs = {label: each.cost(calls) for label, each in timed.items()}
    for label, rank in estimates.ranks(costs, lambda a, b: tied(timed[a], timed[b])).items():
        timed[label].rank = rank
    return answer(rows, tied, calls)


def test_it_names_the_fastest_the_margin_and_when_preparing_has_paid_off():
    assert say(row("a", 30, prepare=2), row("b", 45, prepare=3), row("c", 130, prepare=1)) == (
        "a is the fastest correct backend: 30 µs per call, 1.50× faster than b. "
        "Preparing a (2 s) pays off against c after about 10,000 calls."
    )
    assert say(row("a", 30), row("b", 45, prepare=3)).endswith("pays off from the first call.")


def test_a_tie_is_called_a_tie():
    assert say(row("a", 31), row("b", 30), row("c", 60)).startswith(
        "b and a tie as the fastest correct backend: 30 µs per call, 2.00× faster than c."
    )


def test_a_faster_backend_that_is_not_correct_is_never_the_answer():
    said = say(row("a", 10, verdict="wrong"), row("b", 20, verdict="unverified"), row("c", 30))
    assert said.startswith("c is the fastest correct")
    assert said.endswith("a ran faster, but is wrong. b ran faster, but is unverified.")


def test_a_number_of_calls_changes_the_winner():
    rows = row("a", 30, prepare=2), row("b", 130, prepare=0.01)
    assert say(*rows, calls=10**6).startswith("a is the fastest correct backend for 1,000,000 calls: 32 s")
    few = say(*rows, calls=100)
    assert few.startswith("b is") and few.endswith("Preparing a would pay off after about 20,000 calls.")


def test_isolated_faults_everywhere_give_a_name_with_a_warning():
    isolated = {"verdict": "wrong", "isolated": True, "point": "zeros", "cause": "kink"}
    said = say(row("a", 10, verdict="wrong"), row("b", 20, **isolated), row("c", 40, **isolated))
    assert said.startswith("No backend is correct everywhere. b is the fastest of those that are right else")
    assert "Warning: b is wrong at isolated special points" in said


def test_with_no_correct_backend_none_is_named_fastest():
    said = say(row("a", 10, verdict="wrong"), row("b", verdict="failed"), row("c", verdict="unavailable"))
    assert said == "No backend is correct: a is wrong; b failed; c is unavailable."
