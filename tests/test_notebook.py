"""What a notebook shows, when it is run as Jupyter runs it."""

import nbformat
import pytest
from nbclient import NotebookClient

CELLS = {
    "setup": "import rocframe\ndf = rocframe.example_cohort(2000, kind='pandas').dropna()",
    "table": "rocframe.format_table(df.roc.auc('died', ['old_model', 'new_model'], by='sex'), wide='model')",
    "chart": "(chart := df.roc.plot.curve('died', 'new_model'))",
    "figure": "rocframe.plot.figure([chart, df.roc.plot.calibration('died', 'new_model')])",
    "report": "df.roc.report('died', 'new_model', progress=False)",
    "asked": "_ = df.roc.summary('died', 'new_model', by='site', ci='bootstrap', n_boot=200, progress=True)",
    "unasked": "rocframe.progress.PATIENCE = 0\n_ = df.roc.auc('died', 'new_model', by='site', ci='bootstrap')",
}


@pytest.fixture(scope="module")
def outputs():
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    NotebookClient(notebook, timeout=300, kernel_name="python3").execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


@pytest.mark.parametrize(
    ("cell", "kind", "text"),
    [
        ("table", "text/html", "<th>new_model</th>"),
        ("chart", "text/html", "False positive rate"),
        ("figure", "image/svg+xml", "Observed risk"),
        ("report", "text/html", "Main findings"),
    ],
)
def test_results_show_themselves(outputs, cell, kind, text):
    (output,) = outputs[cell]
    assert text in output.data[kind]


def test_a_progress_bar_is_one_output(outputs):
    (asked,), (unasked,) = outputs["asked"], outputs["unasked"]
    assert asked.data["text/plain"].startswith("summary: 100%")
    assert unasked.data["text/plain"] == ""
