import runpy
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_page_holds_what_the_comparison_prints(capsys):
    runpy.run_path(str(ROOT / "examples/gradient_reversal_idioms.py"), run_name="__main__")
    tables = capsys.readouterr().out.strip().split("\n\n")
    page = (ROOT / "docs/examples/gradient-reversal.md").read_text()
    assert [table in page for table in tables] == [True] * 3
