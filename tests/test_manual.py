import pytest
from agreement import agree


@pytest.mark.parametrize(
    ("kept", "found"),
    [
        ("0.812 (0.790–0.833)", "0.813 (0.790–0.832)"),
        ("0.81234567", "0.81234912"),
        ("-0.000", "0.000"),
        ("1.2e-17", "0.0"),
        ("│ a ┆ 0.25 │\n└───┴──────┘", "│ a ┆ 0.250001 │\n└───┴──────────┘"),
    ],
)
def test_last_digits_and_layout_may_differ(kept, found):
    assert agree(kept, found)


@pytest.mark.parametrize(
    ("kept", "found"),
    [
        ("0.812", "0.815"),
        ("0.5", "0.56"),
        ("0.02", "-0.02"),
        ("n 5000", "n 5001"),
        ("1e-5", "1e-3"),
        ("green 0.1", "red 0.1"),
        ("0.1", "0.1 0.2"),
        ("", "a warning"),
    ],
)
def test_figures_counts_and_words_may_not(kept, found):
    assert not agree(kept, found)
