"""Where the tests' inputs are."""

from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
CASES = TESTS / "cases"
CORPUS = ROOT.parent / "shared" / "corpus"  # other people's models; the tests that need them are skipped without it
